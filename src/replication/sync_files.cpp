#include "replication/sync_files.h"

#include "redwing/base/random.h"

namespace redwing::replication {
namespace {

constexpr Bytes kPrefix = "temp-sync-";
constexpr Bytes kSuffix = ".rdb";

}  // namespace

std::shared_ptr<SyncFile> SyncFiles::reserve() {
  Files& files = *folder_.files;
  const std::string name = concat({kPrefix, secure_random_hex(16), kSuffix});
  const auto remove = [this, &files](SyncFile* unused) {
    remover_.submit([&files, last = std::shared_ptr<SyncFile>(unused)] { files.remove(last->path); });
  };
  return {new SyncFile{folder_.path_of(name), files.lock(folder_.path(), name)}, remove};
}

void SyncFiles::remove_leftovers() {
  Files& files = *folder_.files;
  attempt([&] {
    for (const std::string& name : files.list(folder_.path())) {
      const bool is_ours = name.starts_with(kPrefix) && name.ends_with(kSuffix);
      if (is_ours && files.lock(folder_.path(), name)) files.remove(folder_.path_of(name));
    }
  });
}

}  // namespace redwing::replication
