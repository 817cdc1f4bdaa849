#pragma once

#include <string>

namespace redwing {

// The most that this process may use: the lowest limit of its cgroup (v1 or v2) and that group's ancestors, or else
// the machine's memory. Tests give another `root` for /proc and /sys.
int64_t machine_memory_bytes(const std::string& root = "");

}  // namespace redwing
