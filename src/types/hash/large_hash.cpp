#include "types/hash/large_hash.h"

namespace redwing {

size_t DeadlineHeap::count_before(int64_t time_ms) const {
  return latest_ms_ < time_ms ? size() : count_before(time_ms, 0);
}

size_t DeadlineHeap::count_before(int64_t time_ms, size_t place) const {
  if (place >= size() || timers_[place].deadline_ms >= time_ms) return 0;
  size_t count = 1;
  for (size_t child = 1; child <= kChildren; ++child) count += count_before(time_ms, place * kChildren + child);
  return count;
}

void DeadlineHeap::put(size_t place, const Timer& timer) {
  timers_[place] = timer;
  FieldNode::set_place(timer.node, place);
}

void DeadlineHeap::add(const Timer& timer) {
  timers_.push_back(timer);
  replace(size() - 1, timer);
}

void DeadlineHeap::replace(size_t place, const Timer& timer) {
  latest_ms_ = std::max(latest_ms_, timer.deadline_ms);
  while (place > 0 && timers_[(place - 1) / kChildren].deadline_ms > timer.deadline_ms) {
    put(place, timers_[(place - 1) / kChildren]);
    place = (place - 1) / kChildren;
  }
  for (const size_t count = size(); place * kChildren + 1 < count;) {
    size_t soonest = place * kChildren + 1;
    const size_t end = std::min(soonest + kChildren, count);
    for (size_t child = soonest + 1; child < end; ++child) {
      if (timers_[child].deadline_ms < timers_[soonest].deadline_ms) soonest = child;
    }
    if (timers_[soonest].deadline_ms >= timer.deadline_ms) break;
    put(place, timers_[soonest]);
    place = soonest;
  }
  put(place, timer);
}

void DeadlineHeap::remove(size_t place) {
  const Timer last = timers_.back();
  timers_.pop_back();
  if (place < size()) replace(place, last);
}

bool DeadlineHeap::release_some() {
  constexpr size_t kTimersPerSlice = 32768;
  timers_.resize(size() - std::min(size(), kTimersPerSlice));
  return timers_.empty();
}

char* LargeHash::make_node(const HashField& field) {
  const bool is_timed = field.deadline_ms != kNever;
  const size_t header = 2 * field.name.size() + (is_timed ? 1 : 0);
  char* node = table_.allocate_node(varint_size(header) + field.name.size() + item_size(field.value) +
                                    (is_timed ? sizeof(uint32_t) : 0));
  write_item(copy_bytes(write_varint(node, header), field.name), field.value);
  if (is_timed) add_timer(node, field.deadline_ms);
  return node;
}

void LargeHash::add_timer(char* node, int64_t deadline_ms) {
  if (!heap_) heap_ = std::make_unique<DeadlineHeap>();
  heap_->add({deadline_ms, node});
}

void LargeHash::release(char* node) {
  if (FieldNode::is_timed(node)) {
    heap_->remove(FieldNode::place(node));
    if (heap_->size() == 0) heap_.reset();
  }
  table_.release_node(node);
}

// The field's value may be a view of the node's own.
void LargeHash::rewrite(TableCore::Position position, const HashField& field) {
  table_.before_change(position);
  char* node = position.node();
  const Bytes old_value = FieldNode::value(node);
  const bool is_timed = field.deadline_ms != kNever;
  if (field.value.size() != old_value.size() || is_timed != FieldNode::is_timed(node)) {
    table_.replace(position, make_node(field));
    return release(node);
  }
  if (field.value.data() != old_value.data()) copy_bytes(node + (old_value.data() - node), field.value);
  if (field.deadline_ms != deadline_at(node)) heap_->replace(FieldNode::place(node), {field.deadline_ms, node});
}

bool LargeHash::put(const HashField& field) {
  const Hashed name(field.name);
  const TableCore::Position position = table_.find(name);
  HashField stated = field;
  if (field.deadline_ms == HashEditor::kSameDeadline)
    stated.deadline_ms = position ? deadline_at(position.node()) : kNever;
  if (position) {
    rewrite(position, stated);
  } else {
    table_.insert(name.hash, make_node(stated));
  }
  return !position;
}

void LargeHash::set_deadline(Bytes name, int64_t deadline_ms) {
  const TableCore::Position position = table_.find(name);
  rewrite(position, {name, FieldNode::value(position.node()), deadline_ms});
}

bool LargeHash::remove(Bytes name) {
  const Hashed hashed(name);
  const TableCore::Position position = table_.find(hashed);
  if (!position) return false;
  char* node = position.node();
  table_.erase(hashed.hash, position);
  release(node);
  return true;
}

void LargeHash::expire_members(int64_t now_ms, size_t limit, std::vector<std::string>& removed) {
  for (; limit > 0 && next_deadline() < now_ms; --limit) {
    remove(removed.emplace_back(FieldNode::key(heap_->first().node)));
  }
}

std::optional<HashField> LargeHash::find(Bytes name) const {
  const TableCore::Position position = table_.find(name);
  return position ? std::optional(field_at(position.node())) : std::nullopt;
}

void LargeHash::for_each(FieldVisitor visit) const {
  table_.for_each([&](const char* node) { visit(field_at(node)); });
}

uint64_t LargeHash::scan(uint64_t cursor, size_t count, FieldVisitor visit) const {
  return table_.scan_nodes(cursor, count, [&](const char* node) { visit(field_at(node)); });
}

size_t LargeHash::memory_usage() const {
  return sizeof *this + table_.memory_usage() + (heap_ ? heap_->size() * sizeof(DeadlineHeap::Timer) : 0);
}

std::unique_ptr<Object> LargeHash::clone() const {
  auto copy = std::make_unique<LargeHash>();
  // A copied node still gives its place in this heap.
  copy->table_.copy_from(table_, [&](char* node) {
    if (FieldNode::is_timed(node)) copy->add_timer(node, heap_->deadline_of(node));
  });
  return copy;
}

uint64_t LargeHash::compact(uint64_t cursor) {
  return table_.compact(cursor, [this](char* node) {
    char* moved = static_cast<char*>(memory::compact(node));
    if (moved != node && FieldNode::is_timed(moved)) heap_->follow(moved);
    return moved;
  });
}

bool LargeHash::begin_save(RdbWriter& out) {
  if (memory_usage() <= kQuickSaveBytes) return false;
  writer_.emplace(out, size(), next_deadline());
  table_.begin_save(*this);
  return true;
}

}  // namespace redwing
