#pragma once

#include "redwing/persistence/data_folder.h"
#include "redwing/persistence/worker.h"

namespace redwing::replication {

// The snapshot of a full sync, at either end.
struct SyncFile {
  std::string path;
  // Tells other servers in the folder that this is no leftover.
  std::unique_ptr<FileLock> lock;
  std::unique_ptr<File> file = nullptr;
  uint64_t size = 0;
};

// The note in such a snapshot that says which database the stream after it begins in.
inline constexpr char kStreamDatabaseNote[] = "repl-stream-db";

class SyncFiles {
 public:
  explicit SyncFiles(DataFolder& folder) : folder_(folder) {}

  // Claims a new name, or throws FileError. The file is removed in the background when the last reference goes.
  std::shared_ptr<SyncFile> reserve();
  // Those of servers that crashed during a sync.
  void remove_leftovers();
  void finish_removals() { remover_.drain(); }

 private:
  DataFolder& folder_;
  Worker remover_{[] {}};
};

}  // namespace redwing::replication
