// Hashes as generic code sees them.
#include "redwing/base/numbers.h"
#include "redwing/types/rdb_codec.h"
#include "types/hash/timed_hash.h"
#include "types/read_ahead.h"

namespace redwing {
namespace {

constexpr uint8_t kRdbHash = 4;
constexpr uint8_t kRdbZiplist = 13;
constexpr uint8_t kRdbListpack = 16;
// Valkey's hash with deadlines, or the first form of Redis's.
constexpr uint8_t kRdbEarlyTimed = 22;
constexpr uint8_t kRdbEarlyTimedListpack = 23;
constexpr uint8_t kRdbTimed = 24;
constexpr uint8_t kRdbTimedListpack = 25;

int64_t earliest_deadline(const Value& hash) { return hash.is_packed() ? kNever : hash.object().next_deadline(); }

Bytes encoding(const Value& hash) {
  if (hash.is_packed()) return FieldRow(hash.packed()).has_long_cell() ? "hashtable" : "listpack";
  return hash.object<HashObject>().is_large() || hash.object<TimedHash>().has_long_cell() ? "hashtable" : "listpackex";
}

uint8_t rdb_type(const Value& hash, const RdbWriter& /*out*/) {
  if (earliest_deadline(hash) == kNever) return kRdbHash;
  return encoding(hash) == "hashtable" ? kRdbTimed : kRdbTimedListpack;
}

// Only in this form does Redis keep the order of fields that have the same deadline.
void save_timed_listpack(const Value& hash, RdbWriter& out) {
  ListpackBuilder listpack;
  HashView(hash).for_each([&](const HashField& field) {
    listpack.add(field.name);
    listpack.add(field.value);
    listpack.add_integer(field.deadline_ms == kNever ? 0 : field.deadline_ms);
  });
  out.fixed(earliest_deadline(hash));
  listpack.finish(out);
}

void save(const Value& hash, RdbWriter& out) {
  if (rdb_type(hash, out) == kRdbTimedListpack) return save_timed_listpack(hash, out);
  const HashView view(hash);
  const FieldWriter writer(out, view.size(), earliest_deadline(hash));
  view.for_each([&](const HashField& field) { writer.write(field); });
}

int64_t checked_deadline(__int128_t deadline_ms) {
  if (deadline_ms < 0 || deadline_ms >= kNever) throw RdbError("a hash field has an invalid deadline");
  return static_cast<int64_t>(deadline_ms);
}

void require_new(bool is_new) {
  if (!is_new) throw RdbError("a hash has a field twice");
}

void load_plain(unsigned type, RdbReader& in, MutableValue& out) {
  const bool deadline_follows = type == kRdbEarlyTimed && in.from_valkey;
  const bool deadline_precedes = type != kRdbHash && !deadline_follows;
  const __int128_t base_ms = type == kRdbTimed ? __int128_t{in.fixed<int64_t>()} - 1 : 0;
  const uint64_t count = in.count();
  HashEditor hash(out);
  hash.expect(count);
  struct Item {
    HashField field;
    std::string name;
    std::string value;
  };
  const auto read = [&](Item& item) {
    const uint64_t offset_ms = deadline_precedes ? in.length() : 0;
    HashField& field = item.field = {in.string(item.name), in.string(item.value)};
    if (offset_ms != 0) field.deadline_ms = checked_deadline(base_ms + offset_ms);
    if (deadline_follows) {
      const auto deadline_ms = in.fixed<int64_t>();
      if (deadline_ms != -1 && deadline_ms != kNever) field.deadline_ms = checked_deadline(deadline_ms);
    }
    if (!out.is_packed()) HashView(out).prefetch(field.name, 0);
  };
  read_ahead<Item>(count, read, [&](const Item& item) { require_new(hash.put(item.field)); });
}

void load_compact(unsigned type, RdbReader& in, MutableValue& out) {
  HashEditor hash(out);
  // The earliest deadline, which may be stale.
  if (type == kRdbTimedListpack) in.fixed<int64_t>();
  const size_t columns = type == kRdbZiplist || type == kRdbListpack ? 2 : 3;
  std::string cells[2];
  size_t column = 0;
  const auto take_cell = [&](Bytes cell) {
    if (column + 1 < columns) {
      cells[column++] = cell;
      return;
    }
    column = 0;
    if (columns == 2) return require_new(hash.put({cells[0], cell}));
    const int64_t deadline_ms = checked_deadline(parse_int(cell).value_or(-1));
    require_new(hash.restore({cells[0], cells[1], deadline_ms == 0 ? kNever : deadline_ms}));
  };
  std::string scratch;
  (type == kRdbZiplist ? read_ziplist : read_listpack)(in.string(scratch), take_cell);
  if (column != 0) throw RdbError("a hash ends in the middle of a field");
}

bool load_hash(unsigned type, RdbReader& in, MutableValue& out) {
  const bool is_plain = type == kRdbHash || type == kRdbEarlyTimed || type == kRdbTimed;
  const bool is_compact =
      type == kRdbZiplist || type == kRdbListpack || type == kRdbEarlyTimedListpack || type == kRdbTimedListpack;
  if (!is_plain && !is_compact) return false;
  out.assign_space(Type::hash, 0);
  (is_plain ? load_plain : load_compact)(type, in, out);
  return true;
}

}  // namespace

FieldWriter::FieldWriter(RdbWriter& out, size_t count, int64_t earliest_deadline_ms)
    : out_(out), earliest_deadline_ms_(earliest_deadline_ms) {
  if (earliest_deadline_ms != kNever) out.fixed(earliest_deadline_ms);
  out.length(count);
}

void FieldWriter::write(const HashField& field) const {
  if (earliest_deadline_ms_ != kNever) {
    out_.length(field.deadline_ms == kNever ? 0 : field.deadline_ms - earliest_deadline_ms_ + 1);
  }
  out_.string(field.name);
  out_.string(field.value);
}

const Kind kHashKind = {Type::hash, "hash", encoding, rdb_type, save, load_hash};

}  // namespace redwing
