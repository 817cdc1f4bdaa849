// A hash too large to pack: a table of nodes, each one block:
//
//   varint   twice the size of the name, plus 1 if the field has a deadline
//   name
//   value    as an item (see types/packed.h)
//   place    4 bytes, only with a deadline: where the field is in the heap
//
// Deadlines are kept in a heap, so the next one is always known exactly. A hash without any has no heap.
#pragma once

#include <deque>

#include "redwing/types/packed.h"
#include "types/hash/hash_object.h"
#include "types/node_table.h"

namespace redwing {

struct FieldNode {
  static Bytes key(const char* node) {
    const size_t size = read_varint(node) / 2;
    return {node, size};
  }
  static bool is_timed(const char* node) { return (*node & 1) != 0; }
  static Bytes value(const char* node) {
    const char* item = key(node).end();
    return read_item(item);
  }
  static size_t size(const char* node) { return value(node).end() - node + (is_timed(node) ? sizeof(uint32_t) : 0); }

  static size_t place(const char* node) { return load<uint32_t>(value(node).end()); }
  static void set_place(char* node, size_t place) {
    store(node + (value(node).end() - node), static_cast<uint32_t>(place));
  }
};

// A min-heap of timed nodes, each of which is told its place. It grows in small blocks, so it is never copied whole.
class DeadlineHeap : public memory::Counted {
 public:
  struct Timer {
    int64_t deadline_ms;
    char* node;
  };

  size_t size() const { return timers_.size(); }
  const Timer& first() const { return timers_.front(); }
  int64_t deadline_of(const char* node) const { return timers_[FieldNode::place(node)].deadline_ms; }
  // No deadline is later.
  int64_t latest_ms() const { return latest_ms_; }
  size_t count_before(int64_t time_ms) const;

  void add(const Timer& timer);
  // The timer takes over from the one at `place`.
  void replace(size_t place, const Timer& timer);
  void remove(size_t place);
  // The node has moved, with its bytes as they were.
  void follow(char* node) { timers_[FieldNode::place(node)].node = node; }
  // True once nothing is left.
  bool release_some();

 private:
  static constexpr size_t kChildren = 4;

  size_t count_before(int64_t time_ms, size_t place) const;
  void put(size_t place, const Timer& timer);

  std::deque<Timer, memory::Allocator<Timer>> timers_;
  int64_t latest_ms_ = INT64_MIN;
};

class LargeHash final : public HashObject, private NodeSaver {
 public:
  // The hash must be empty.
  void reserve(size_t count) { table_.reserve(count); }
  // True if the field is new.
  bool put(const HashField& field);

  bool is_large() const override { return true; }
  size_t size() const override { return table_.size(); }
  size_t count_expired(int64_t now_ms) const override { return heap_ ? heap_->count_before(now_ms) : 0; }
  int64_t last_deadline() const override { return heap_ && heap_->size() == size() ? heap_->latest_ms() : kNever; }
  std::optional<HashField> find(Bytes name) const override;
  void for_each(FieldVisitor visit) const override;
  uint64_t scan(uint64_t cursor, size_t count, FieldVisitor visit) const override;
  HashField pick(Random& random) const override { return field_at(table_.random_node(random)); }
  void prefetch(uint64_t name_hash, unsigned stage) const override { table_.prefetch_stage(name_hash, stage); }
  bool remove(Bytes name) override;
  void set_deadline(Bytes name, int64_t deadline_ms) override;

  size_t memory_usage() const override;
  std::unique_ptr<Object> clone() const override;
  bool release_some() override { return table_.release_some() && (!heap_ || heap_->release_some()); }
  uint64_t compact(uint64_t cursor) override;
  bool begin_save(RdbWriter& out) override;
  bool save_some() override { return table_.save_slice(); }
  bool is_saving() const override { return table_.is_saving(); }
  int64_t next_deadline() const override { return heap_ ? heap_->first().deadline_ms : kNever; }
  void expire_members(int64_t now_ms, size_t limit, std::vector<std::string>& removed) override;

 private:
  int64_t deadline_at(const char* node) const { return FieldNode::is_timed(node) ? heap_->deadline_of(node) : kNever; }
  HashField field_at(const char* node) const {
    return {FieldNode::key(node), FieldNode::value(node), deadline_at(node)};
  }
  char* make_node(const HashField& field);
  void add_timer(char* node, int64_t deadline_ms);
  void release(char* node);
  void rewrite(TableCore::Position position, const HashField& field);
  void save_node(const char* node) override { writer_->write(field_at(node)); }

  // Null rather than empty.
  std::unique_ptr<DeadlineHeap> heap_;
  NodeTable<FieldNode> table_;
  std::optional<FieldWriter> writer_;
};

}  // namespace redwing
