#include "limits/machine_memory.h"

#include <algorithm>
#include <fstream>

#include "redwing/base/memory.h"
#include "redwing/base/text.h"

namespace redwing {
namespace {

// In a container the mount may start at any level of the group's path, so every level is tried.
int64_t lowest_limit(Bytes mount, Bytes group, Bytes file) {
  int64_t lowest = INT64_MAX;
  for (;; group = group.substr(0, group.rfind('/'))) {
    // An absent file and the word "max" both read as no number.
    if (int64_t limit = 0; std::ifstream(concat({mount, group, "/", file})) >> limit) lowest = std::min(lowest, limit);
    if (!group.starts_with('/')) return lowest;
  }
}

}  // namespace

int64_t machine_memory_bytes(const std::string& root) {
  auto lowest = static_cast<int64_t>(memory::physical_bytes());
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 names no controllers.
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) {
      lowest = std::min(lowest, lowest_limit(root + "/sys/fs/cgroup", group, "memory.max"));
    } else if (std::ranges::count(split(controllers, ','), "memory") != 0) {
      lowest = std::min(lowest, lowest_limit(root + "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return lowest;
}

}  // namespace redwing
