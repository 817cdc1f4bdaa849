// A sorted set of small plain items, as arrays of up to 128 in a ChunkList. An array has free room at both ends, so
// adding the greatest item and removing the least, which is how messages are delivered and acknowledged, move nothing.
#pragma once

#include <optional>
#include <span>

#include "redwing/types/stream/chunk_list.h"

namespace redwing {

// `Item` has a method key(). Pointers to items last until the next change.
template <class Item>
class SortedChunks {
 public:
  using Key = decltype(std::declval<Item>().key());

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Item& front() const { return run(0).front(); }
  const Item& back() const { return run(run_count() - 1).back(); }

  // The items in order, as consecutive arrays.
  size_t run_count() const { return chunks_.size(); }
  std::span<const Item> run(size_t index) const { return items(chunks_[index]); }

  const Item* find(const Key& key) const {
    const Place place = locate(key);
    return place.found ? &run(place.chunk)[place.offset] : nullptr;
  }

  // Visits the items from `from` on, until `visit` returns false.
  template <class Visit>
  void walk(const Key& from, const Visit& visit) const {
    for (Place place = locate(from); place.chunk < run_count(); ++place.chunk, place.offset = 0) {
      for (const Item& item : run(place.chunk).subspan(place.offset)) {
        if (!visit(item)) return;
      }
    }
  }

  // Adds the item, or replaces the one with its key and returns that.
  std::optional<Item> put(const Item& item) {
    Place place = locate(item.key());
    if (place.found) return std::exchange(items(chunks_.edit(place.chunk))[place.offset], item);
    if (empty()) {
      chunks_.insert(0, make_slot(item.key(), {}, kLeastRoom));
    } else if (chunks_[place.chunk].count == kMostItems) {
      split(place, item.key());
    }
    Slot& slot = chunks_.edit(place.chunk);
    if (leaf(slot).start + slot.count == room(slot)) refit(slot);
    Item* at = items(slot).data() + place.offset;
    std::copy_backward(at, items(slot).data() + slot.count, items(slot).data() + slot.count + 1);
    *at = item;
    if (place.offset == 0) slot.first = item.key();
    ++slot.count;
    ++size_;
    return std::nullopt;
  }

  std::optional<Item> take(const Key& key) {
    const Place place = locate(key);
    if (!place.found) return std::nullopt;
    const Item taken = run(place.chunk)[place.offset];
    --size_;
    if (chunks_[place.chunk].count == 1) {
      chunks_.erase(place.chunk);
      return taken;
    }
    Slot& slot = chunks_.edit(place.chunk);
    const std::span<Item> all = items(slot);
    const auto at = all.begin() + place.offset;
    if (place.offset < all.size() / 2) {
      std::copy_backward(all.begin(), at, at + 1);
      ++leaf(slot).start;
    } else {
      std::copy(at + 1, all.end(), at);
    }
    if (--slot.count < room(slot) / 4 && room(slot) > 4 * kLeastRoom) refit(slot);
    return taken;
  }

  bool release_some() { return chunks_.release_some(); }
  void compact(CompactionWindow& window) { chunks_.compact(window); }
  size_t memory_usage() const { return chunks_.memory_usage(); }

 private:
  using Slot = typename ChunkList<Key>::Slot;

  static constexpr size_t kLeastRoom = 4;
  static constexpr size_t kMostItems = 128;

  // The items follow it, from index `start`.
  struct Leaf : StreamChunk {
    size_t start;
  };

  struct Place {
    size_t chunk = 0;
    size_t offset = 0;
    bool found = false;
  };

  static Leaf& leaf(const Slot& slot) { return *static_cast<Leaf*>(slot.chunk); }
  static size_t room(const Slot& slot) { return (slot.chunk->capacity_bytes - sizeof(Leaf)) / sizeof(Item); }
  static std::span<Item> items(const Slot& slot) {
    return {reinterpret_cast<Item*>(&leaf(slot) + 1) + leaf(slot).start, slot.count};
  }

  static Slot make_slot(const Key& first, std::span<const Item> contents, size_t item_room) {
    const Slot slot{first, StreamChunk::allocate(sizeof(Leaf) + item_room * sizeof(Item)), uint32_t(contents.size())};
    leaf(slot).start = 0;
    std::copy(contents.begin(), contents.end(), items(slot).begin());
    return slot;
  }

  // Moves the items to the start of a chunk with room for as many again.
  static void refit(Slot& slot) {
    const size_t item_room = std::clamp<size_t>(2 * slot.count, kLeastRoom, kMostItems);
    std::exchange(slot, make_slot(slot.first, items(slot), item_room)).chunk->release();
  }

  Place locate(const Key& key) const {
    if (empty()) return {};
    const size_t chunk = chunks_.find(key);
    const std::span<const Item> all = run(chunk);
    if (all.front().key() == key) return {chunk, 0, true};
    if (all.back().key() < key) return {chunk, all.size(), false};
    const auto at = std::partition_point(all.begin(), all.end(), [&](const Item& item) { return item.key() < key; });
    return {chunk, static_cast<size_t>(at - all.begin()), at->key() == key};
  }

  // Makes room for `key` at a place in a full chunk. Adding at the very end leaves full chunks behind.
  void split(Place& place, const Key& key) {
    if (place.offset == kMostItems && place.chunk + 1 == run_count()) {
      place = {place.chunk + 1, 0};
      chunks_.insert(place.chunk, make_slot(key, {}, kMostItems));
      return;
    }
    constexpr size_t kHalf = kMostItems / 2;
    const std::span<const Item> upper = run(place.chunk).subspan(kHalf);
    chunks_.insert(place.chunk + 1, make_slot(upper.front().key(), upper, kMostItems));
    chunks_.edit(place.chunk).count = kHalf;
    if (place.offset > kHalf) place = {place.chunk + 1, place.offset - kHalf};
  }

  ChunkList<Key> chunks_;
  size_t size_ = 0;
};

}  // namespace redwing
