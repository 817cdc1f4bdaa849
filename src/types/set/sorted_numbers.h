#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

// The number of values below `wanted` in an ascending array at any alignment. It has no branch to mispredict.
template <class Number>
size_t count_below(const void* numbers, size_t count, Number wanted) {
  if (count == 0) return 0;
  const auto is_below = [&](size_t index) {
    return load<Number>(static_cast<const char*>(numbers) + index * sizeof(Number)) < wanted;
  };
  size_t first = 0;
  for (; count > 1; count -= count / 2) first += is_below(first + count / 2 - 1) * (count / 2);
  return first + is_below(first);
}

}  // namespace redwing
