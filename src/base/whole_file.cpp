#include "redwing/base/whole_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

namespace redwing {
namespace {

ssize_t checked(ssize_t result, const std::string& path) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), path);
  return result;
}

class Descriptor {
 public:
  Descriptor(int opened, const std::string& path) : number_(static_cast<int>(checked(opened, path))) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }
  operator int() const { return number_; }

 private:
  int number_;
};

}  // namespace

std::optional<std::string> read_whole_file(const std::string& path) {
  const int opened = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0 && errno == ENOENT) return std::nullopt;
  const Descriptor file(opened, path);
  std::string contents;
  char block[16384];
  while (const ssize_t size = checked(read(file, block, sizeof block), path)) contents.append(block, size);
  return contents;
}

void replace_whole_file(const std::string& path, Bytes contents) {
  char resolved[PATH_MAX];
  const std::string target = realpath(path.c_str(), resolved) != nullptr ? resolved : path;
  std::string draft = target + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC), target);
  try {
    if (struct stat old = {}; stat(target.c_str(), &old) == 0) checked(fchmod(file, old.st_mode & 0777), draft);
    while (!contents.empty()) contents.remove_prefix(checked(write(file, contents.data(), contents.size()), draft));
    checked(fsync(file), draft);
    checked(rename(draft.c_str(), target.c_str()), target);
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
  const std::string folder = target.substr(0, target.rfind('/') + 1) + ".";
  checked(fsync(Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder)), folder);
}

}  // namespace redwing
