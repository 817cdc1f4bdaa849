// A consumer group. Each pending entry is in the group's list by ID, and its ID in its owner's list, if it has an
// owner.
//
// A third list orders them by delivery time, with released entries first. Most groups never need it, so it is built
// when first asked for, or just before the group has too many pending entries for that to be quick.
#pragma once

#include "redwing/base/function_ref.h"
#include "redwing/types/stream/id.h"
#include "redwing/types/stream/names.h"
#include "redwing/types/stream/sorted_chunks.h"

namespace redwing {

// A consumer's place in its group, the same in a copy of the group.
using ConsumerId = uint32_t;
// The owner of an entry that XNACK released.
inline constexpr ConsumerId kNoConsumer = UINT32_MAX;

struct PendingEntry {
  StreamId id;
  int64_t delivered_ms = 0;
  int64_t deliveries = 0;
  ConsumerId owner = kNoConsumer;
  // Orders deliveries made in the same millisecond. The group sets it.
  uint32_t turn = 0;

  StreamId key() const { return id; }
  bool is_released() const { return owner == kNoConsumer; }
  int64_t idle_ms(int64_t now_ms) const { return std::max<int64_t>(now_ms - delivered_ms, 0); }
  int64_t next_deliveries() const { return deliveries == INT64_MAX ? deliveries : deliveries + 1; }
};

struct Consumer {
  static constexpr int64_t kNeverActive = -1;

  StreamName name;
  int64_t seen_ms = 0;
  int64_t active_ms = kNeverActive;
  SortedChunks<StreamId> pending = {};
};

class ConsumerGroup {
 public:
  static constexpr int64_t kUnknownCount = -1;

  struct Delivery {
    // -1 for a released entry.
    int64_t time_ms;
    uint32_t turn;
    StreamId id;

    friend auto operator<=>(const Delivery&, const Delivery&) = default;
    Delivery key() const { return *this; }
  };

  StreamId last_id;
  // How many entries had been added to the stream up to `last_id`.
  int64_t entries_read = kUnknownCount;

  const ByStreamName<ConsumerId>& consumers() const { return consumer_ids_; }
  const Consumer& consumer(ConsumerId id) const { return consumers_[id]; }
  // kNoConsumer if there is none.
  ConsumerId find_consumer(Bytes name) const;
  ConsumerId add_consumer(Bytes name, int64_t now_ms);
  // With its pending entries.
  void remove_consumer(ConsumerId id);
  void mark_seen(ConsumerId id, int64_t time_ms) { consumers_[id].seen_ms = time_ms; }
  void mark_active(ConsumerId id, int64_t time_ms) { consumers_[id].active_ms = time_ms; }

  const SortedChunks<PendingEntry>& pending() const { return pending_; }
  size_t released_count() const { return released_count_; }
  // Visits the pending entries of one consumer from `from` on, until `visit` returns false.
  void walk_pending_of(ConsumerId id, StreamId from, FunctionRef<bool(const PendingEntry&)> visit) const;
  // Adds or replaces a pending entry.
  void put_pending(PendingEntry entry);
  bool acknowledge(StreamId id);

  // Complete after index_by_time(), and whenever an entry is released.
  const SortedChunks<Delivery>& by_time() const { return by_time_; }
  void index_by_time();

  bool release_some();
  void compact(CompactionWindow& window);
  size_t memory_usage() const;

 private:
  void unlink(const PendingEntry& entry, bool from_owner);

  SortedChunks<PendingEntry> pending_;
  SortedChunks<Delivery> by_time_;
  ByStreamName<ConsumerId> consumer_ids_;
  memory::Vector<Consumer> consumers_;
  memory::Vector<ConsumerId> free_ids_;
  size_t released_count_ = 0;
  uint32_t next_turn_ = 0;
  bool is_indexed_by_time_ = false;
};

}  // namespace redwing
