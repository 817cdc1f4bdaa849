#include "commands/streams/common.h"

namespace redwing::streams {
namespace {

constexpr size_t kMaxIdChars = 127;

// Redis also takes what strtoull does, unless it is a plain negative number.
std::optional<uint64_t> parse_id_half(Bytes text) {
  if (const std::optional<int64_t> plain = parse_int(text)) {
    return *plain >= 0 ? std::optional<uint64_t>(*plain) : std::nullopt;
  }
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
  const std::optional<uint64_t> magnitude = parse_unsigned(text);
  return magnitude && negative ? 0 - *magnitude : magnitude;
}

}  // namespace

std::optional<StreamId> parse_id(Bytes word, uint64_t missing_sequence) {
  if (word.size() > kMaxIdChars) return std::nullopt;
  word = excerpt(word);
  const size_t dash = word.find('-');
  const std::optional<uint64_t> ms = parse_id_half(word.substr(0, dash));
  const std::optional<uint64_t> sequence =
      dash == Bytes::npos ? missing_sequence : parse_id_half(word.substr(dash + 1));
  if (!ms || !sequence) return std::nullopt;
  return StreamId{*ms, *sequence};
}

StreamId to_id(Bytes word, uint64_t missing_sequence) {
  const std::optional<StreamId> id = parse_id(word, missing_sequence);
  if (!id) fail(kInvalidId);
  return *id;
}

std::vector<StreamId> to_ids(Args words) {
  std::vector<StreamId> ids(words.size());
  std::transform(words.begin(), words.end(), ids.begin(), [](Bytes word) { return to_id(word); });
  return ids;
}

StreamId to_id_or_extreme(Bytes word, uint64_t missing_sequence) {
  if (word == "-") return {};
  if (word == "+") return StreamId::max();
  return to_id(word, missing_sequence);
}

StreamId to_range_start(Bytes word) {
  if (!word.starts_with('(')) return to_id_or_extreme(word);
  const StreamId id = to_id(word.substr(1));
  if (id == StreamId::max()) fail("ERR invalid start ID for the interval");
  return id.next();
}

StreamId to_range_end(Bytes word) {
  if (!word.starts_with('(')) return to_id_or_extreme(word, UINT64_MAX);
  const StreamId id = to_id(word.substr(1), UINT64_MAX);
  if (id.is_zero()) fail("ERR invalid end ID for the interval");
  return id.previous();
}

std::optional<References> accept_references(ArgReader& reader) {
  return reader.accept_one<References>(
      {{"KEEPREF", References::keep}, {"DELREF", References::remove}, {"ACKED", References::respect}});
}

void fail_no_key_or_group(Bytes key, Bytes group, Bytes suffix) {
  fail({"NOGROUP No such key '", excerpt(key), "' or consumer group '", excerpt(group), "'", suffix});
}

void fail_no_group(Bytes key, Bytes group) {
  fail({"NOGROUP No such consumer group '", excerpt(group), "' for key name '", excerpt(key), "'"});
}

const Stream* read_stream(const Call& call, size_t index) {
  const Value value = call.read(index, Type::stream);
  return value ? &value.object<Stream>() : nullptr;
}

const Stream& read_existing_stream(const Call& call, size_t index) {
  const Stream* stream = read_stream(call, index);
  if (stream == nullptr) fail(kNoSuchKey);
  return *stream;
}

Stream& OpenStream::existing() {
  if (!guard_) fail(kNoSuchKey);
  return **this;
}

ConsumerGroup& OpenStream::existing_group(Bytes name) {
  ConsumerGroup* group = find_group(name);
  if (group == nullptr) fail_no_key_or_group(key(), name);
  return *group;
}

void OpenStream::journal_idempotency_limits() {
  const IdempotencyLimits& limits = (*this)->idempotency().limits();
  call_.journal_as({"XCFGSET", key(), "IDMP-DURATION", limits.duration_seconds, "IDMP-MAXSIZE", limits.messages});
}

void OpenStream::changed_quietly(Bytes event, uint64_t count) {
  call_.keyspace().changes += count;
  if (!event.empty()) call_.keyspace().notify(call_.db, key(), EventClass::stream, event);
}

void reply_entry(Reply& reply, const StreamEntry& entry, size_t items) {
  const size_t words = 2 * entry.field_count();
  char* out = reply.buffer().reserve(entry.size_bound() + StreamIdText::kMaxChars + (words + 3) * Reply::kBulkOverhead);
  out = Reply::write_bulk(Reply::write_header(out, '*', items), StreamIdText(entry.id));
  out = Reply::write_header(out, '*', words);
  entry.for_each_field([&](Bytes name, Bytes value) { out = Reply::write_bulk(Reply::write_bulk(out, name), value); });
  reply.buffer().commit(out);
}

size_t reply_range(Reply& reply, const Stream& stream, StreamId low, StreamId high, size_t count, bool backwards) {
  const size_t mark = reply.mark();
  size_t written = 0;
  const auto write = [&](const StreamEntry& entry) {
    reply_entry(reply, entry);
    return ++written < count;
  };
  backwards ? stream.entries.walk_backwards(low, high, write) : stream.entries.walk(low, high, write);
  reply.close_array(mark, written);
  return written;
}

}  // namespace redwing::streams
