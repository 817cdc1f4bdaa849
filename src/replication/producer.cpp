#include "replication/producer.h"

#include <algorithm>
#include <utility>

namespace redwing::replication {

void Producer::start() {
  if (std::exchange(is_on_, true)) return;
  if (!history_.is_kept()) history_.begin(History::new_id(), history_.offset());
  journal_.attach(*this);
  journal_end_ = journal_.offset();
  insertions_.clear();
}

void Producer::stop() {
  if (std::exchange(is_on_, false)) journal_.detach(*this);
}

void Producer::write_journal(Bytes records) {
  history_.append(records);
  // A transaction that was open at the start is counted already.
  journal_end_ = std::min(journal_end_ + records.size(), journal_.offset());
}

void Producer::insert(Bytes command) {
  // For a write that is older than these, stream_offset() errs on the late side, which is safe.
  constexpr size_t kRemembered = 256;
  if (!is_on_) return;
  if (insertions_.empty() || insertions_.back().journal != journal_end_) {
    insertions_.push_back({journal_end_, history_.offset()});
  }
  if (insertions_.size() > kRemembered) insertions_.pop_front();
  history_.append(command);
}

int64_t Producer::stream_offset(uint64_t journal_offset) const {
  const auto next = std::partition_point(insertions_.begin(), insertions_.end(),
                                         [&](const Place& place) { return place.journal < journal_offset; });
  const Place known = next != insertions_.end() ? *next : Place{journal_end_, history_.offset()};
  return std::max<int64_t>(known.stream - static_cast<int64_t>(known.journal - journal_offset), 0);
}

}  // namespace redwing::replication
