// The blocks of a ScoreTree, and what leaves and branches do alike.
#pragma once

#include <algorithm>
#include <span>

#include "redwing/base/memory.h"
#include "redwing/types/scored_entry.h"

namespace redwing::score_blocks {

inline constexpr size_t kBlockBytes = 512;

struct [[gnu::packed]] Child {
  ScoredRef first;
  ShortPointer block;
  uint64_t weight;
};

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): slots are never temporaries
inline const ScoredRef& first_of(const ScoredRef& slot) { return slot; }
inline const ScoredRef& first_of(const Child& slot) { return slot.first; }

template <class Slot>
struct Block : memory::Counted {
  static constexpr size_t kCapacity = (kBlockBytes - sizeof(size_t)) / sizeof(Slot);
  static constexpr size_t kMinimum = kCapacity / 3;
  // Evening out or merging must leave this much room, or it would have to be redone at once.
  static constexpr size_t kSlack = kCapacity / 9;

  size_t size = 0;
  Slot slots[kCapacity] = {};

  const ScoredRef& key(size_t index) const { return first_of(slots[index]); }
  bool is_full() const { return size == kCapacity; }

  void insert(size_t index, const Slot* first, size_t count) {
    std::memmove(slots + index + count, slots + index, (size - index) * sizeof(Slot));
    std::memcpy(slots + index, first, count * sizeof(Slot));
    size += count;
  }

  void erase(size_t index, size_t count) {
    size -= count;
    std::memmove(slots + index, slots + index + count, (size - index) * sizeof(Slot));
  }

  // Finds a group of six and then a slot, with independent comparisons and no branch to mispredict.
  size_t count_below(double score) const {
    constexpr size_t kGroup = 6;
    static_assert(kCapacity % kGroup == 0);
    const auto is_below = [&](size_t index) { return size_t{index < size} & size_t{key(index).score < score}; };
    size_t groups = 0;
#pragma GCC unroll 6
    for (size_t last = kGroup - 1; last < kCapacity - 1; last += kGroup) groups += is_below(last);
    size_t count = groups * kGroup;
#pragma GCC unroll 6
    for (size_t i = 0; i < kGroup; ++i) count += is_below(groups * kGroup + i);
    return count;
  }

  // The number of keys that do not come after `item`. If `entry` is among them, it is that item and is not read.
  size_t count_up_to(const ScoredMember& item, const char* entry) const {
    const size_t below = count_below(item.score);
    if (below == size || key(below).score != item.score) [[likely]]
      return below;
    return count_tied_up_to(below, item, entry);
  }

  [[gnu::noinline]] size_t count_tied_up_to(size_t below, const ScoredMember& item, const char* entry) const {
    size_t above = below;
    for (; above < size && key(above).score == item.score; ++above) {
      if (key(above).entry() == entry) return above + 1;
      prefetch(key(above).entry());
    }
    return count_while(below, above, [&](Bytes member) { return member <= item.member; });
  }

  template <class Predicate>
  size_t count_while(size_t from, size_t to, const Predicate& holds) const {
    const auto slot_holds = [&](const Slot& slot) { return holds(first_of(slot).member()); };
    return std::partition_point(slots + from, slots + to, slot_holds) - slots;
  }

  // The number of references under the first `count` slots.
  size_t weight(size_t count) const {
    if constexpr (std::is_same_v<Slot, Child>) {
      size_t total = 0;
      for (size_t i = 0; i < count; ++i) total += slots[i].weight;
      return total;
    } else {
      return count;
    }
  }

  Child as_child() const { return {key(0), this, weight(size)}; }

  // Moves slots between this block and the one after it, until this one has `wanted`.
  void share_with(Block& next, size_t wanted) {
    if (wanted < size) {
      next.insert(0, slots + wanted, size - wanted);
      size = wanted;
    } else {
      const size_t taken = wanted - size;
      insert(size, next.slots, taken);
      next.erase(0, taken);
    }
  }
};

using Leaf = Block<ScoredRef>;
using Branch = Block<Child>;

static_assert(sizeof(Leaf) == kBlockBytes && sizeof(Branch) == kBlockBytes);

template <class Node>
Node& child_of(const Branch& parent, size_t index) {
  return *parent.slots[index].block.as<Node>();
}

// Gives the children at `index` and after it the same number of slots.
template <class Node>
void even_out(Branch& parent, size_t index) {
  Node& left = child_of<Node>(parent, index);
  Node& right = child_of<Node>(parent, index + 1);
  left.share_with(right, (left.size + right.size) / 2);
  parent.slots[index] = left.as_child();
  parent.slots[index + 1] = right.as_child();
}

// Relieves a full child of a parent that is not full. True if that took a new block.
template <class Node>
bool make_room(Branch& parent, size_t index) {
  const auto has_room = [&](size_t neighbour) {
    return neighbour < parent.size && child_of<Node>(parent, neighbour).size + Node::kSlack <= Node::kCapacity;
  };
  if (has_room(index - 1)) {
    even_out<Node>(parent, index - 1);
    return false;
  }
  const bool splits = !has_room(index + 1);
  if (splits) {
    const Child added{{}, new Node, 0};
    parent.insert(index + 1, &added, 1);
  }
  even_out<Node>(parent, index);
  return splits;
}

// Brings a child up to date after an erasure under it, and refills it if it is too small. True if that freed a block.
template <class Node>
bool mend(Branch& parent, size_t index) {
  if (const Node& node = child_of<Node>(parent, index); node.size >= Node::kMinimum) {
    parent.slots[index].first = node.key(0);
    return false;
  }
  index -= index + 1 == parent.size ? 1 : 0;
  Node& left = child_of<Node>(parent, index);
  Node& right = child_of<Node>(parent, index + 1);
  if (left.size + right.size + Node::kSlack > Node::kCapacity) {
    even_out<Node>(parent, index);
    return false;
  }
  left.share_with(right, left.size + right.size);
  delete &right;
  parent.slots[index] = left.as_child();
  parent.erase(index + 1, 1);
  return true;
}

}  // namespace redwing::score_blocks
