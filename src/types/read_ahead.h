#pragma once

#include <array>
#include <cstdint>

namespace redwing {

// Calls `read` and later `use` on each of `count` items, so that what `read` prefetches has time to arrive.
template <class Item, class Read, class Use>
void read_ahead(uint64_t count, const Read& read, const Use& use) {
  constexpr uint64_t kAhead = 12;
  std::array<Item, kAhead> items;
  for (uint64_t i = 0; i < count; ++i) {
    if (i >= kAhead) use(items[i % kAhead]);
    read(items[i % kAhead]);
  }
  for (uint64_t i = count < kAhead ? 0 : count - kAhead; i < count; ++i) use(items[i % kAhead]);
}

}  // namespace redwing
