#pragma once

#include <span>

namespace redwing {

// How many items pass `test`, given that those come first. Unlike std::partition_point it has no branch on the data,
// which random offsets would mispredict at every step.
template <class Item, class Test>
size_t count_leading(std::span<const Item> items, Test test) {
  if (items.empty()) return 0;
  size_t first = 0;
  for (size_t count = items.size(); count > 1; count -= count / 2) {
    first += static_cast<size_t>(test(items[first + count / 2 - 1])) * (count / 2);
  }
  return first + (test(items[first]) ? 1 : 0);
}

}  // namespace redwing
