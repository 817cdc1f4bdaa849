#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// What a command may add to the data, from now until it ends. It may pass the memory limit, but not by far.
class MemoryBudget {
 public:
  static constexpr size_t kAlwaysAllowed = size_t{1} << 20;

  explicit MemoryBudget(const Call& call);

  // Before it says no, it frees what has been deleted but not reclaimed yet.
  bool allows(size_t bytes);
  // For a result of unknown size: call it while the result grows. Fails the command once that has taken too much.
  void check_growth() {
    if (memory::used() > used_before_ && !allows(memory::used() - used_before_)) fail(kOutOfMemory);
  }

 private:
  // Without what has been reclaimed since.
  size_t used_before_ = memory::used();
  size_t ceiling_;
  bool may_evict_;
};

}  // namespace redwing
