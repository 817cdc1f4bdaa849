#include "redwing/engine/journal.h"

#include "redwing/resp/reply.h"

namespace redwing {

void Journal::attach(JournalSink& sink) {
  detach(sink);
  sinks_.push_back(&sink);
  forget_database();
}

void Journal::detach(JournalSink& sink) {
  commit();
  std::erase(sinks_, &sink);
}

bool Journal::wants_messages() const {
  for (const JournalSink* sink : sinks_) {
    if (sink->wants_messages()) return true;
  }
  return false;
}

void Journal::append_count(size_t words) {
  pending_.commit(Reply::write_header(pending_.reserve(Reply::kBulkOverhead), '*', words));
}

void Journal::append_word(Bytes word) {
  pending_.commit(Reply::write_bulk(pending_.reserve(word.size() + Reply::kBulkOverhead), word));
}

void Journal::prepare(int db) {
  if (db != selected_ && db != kAnyDatabase) {
    append_count(2);
    append_word("SELECT");
    append_word(NumberText(int64_t{db}));
    selected_ = db;
  }
  if (wants_multi_) pending_.append("*1\r\n$5\r\nMULTI\r\n");
  wants_multi_ = false;
}

void Journal::record(int db, Args words) {
  if (!is_active()) return;
  prepare(db);
  append_count(words.size());
  for (const Bytes word : words) append_word(word);
}

void Journal::record(int db, Pieces words) {
  if (!is_active()) return;
  prepare(db);
  append_count(words.size());
  for (const Piece& word : words) append_word(word.bytes());
}

void Journal::begin_atomic() {
  if (atomic_depth_++ > 0) return;
  wants_multi_ = true;
  atomic_start_ = pending_.size();
}

void Journal::end_atomic() {
  if (--atomic_depth_ > 0) return;
  if (!wants_multi_) pending_.append("*1\r\n$4\r\nEXEC\r\n");
  wants_multi_ = false;
}

void Journal::commit() {
  constexpr size_t kKeptCapacity = size_t{1} << 20;
  const size_t size = atomic_depth_ > 0 ? atomic_start_ : pending_.size();
  if (size == 0) return;
  for (JournalSink* sink : sinks_) sink->write_journal(pending_.bytes().substr(0, size));
  pending_.consume(size);
  committed_bytes_ += size;
  atomic_start_ = 0;
  if (pending_.empty() && pending_.capacity() > kKeptCapacity) pending_.release();
}

void Journal::key_removed(int db, Bytes key) {
  if (is_active()) record(db, Pieces{"DEL", key});
}

void Journal::members_removed(int db, Bytes key, const std::vector<std::string>& members) {
  if (!is_active()) return;
  std::vector<Bytes> words = {"HDEL", key};
  words.insert(words.end(), members.begin(), members.end());
  record(db, words);
}

}  // namespace redwing
