// Sorting without comparisons, whose outcomes a CPU cannot predict.
#pragma once

#include <span>

#include "redwing/base/bytes.h"
#include "redwing/base/function_ref.h"

namespace redwing {

// Stands for the caller's item at `index`. See order_keys.h for keys.
struct Keyed {
  uint64_t key;
  size_t index;
};

// Sorts by key, and equal keys by their items' texts. Items that tie in both keep their order. It overwrites keys.
void radix_sort(std::span<Keyed> items, FunctionRef<Bytes(size_t index)> text_at);

}  // namespace redwing
