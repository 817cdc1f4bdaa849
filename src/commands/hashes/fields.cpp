// The commands on hashes that do not deal in deadlines.
#include <cmath>

#include "commands/hashes/access.h"
#include "redwing/commands/draw.h"
#include "redwing/commands/hashes.h"
#include "redwing/commands/scan.h"

namespace redwing {
namespace {

// Writing

size_t set_pairs(Call& call) {
  if (call.args.size() % 2 != 0) call.fail_arity();
  const NamedFields fields = {call.args.subspan(2), 2};
  size_t added = 0;
  edit_hash(call, fields, [&](WriteGuard& hash) {
    added = put_fields(hash, fields.words, kNever);
    fields_changed(call, hash, "hset", fields);
  });
  return added;
}

void hset(Call& call) { call.reply.integer(set_pairs(call)); }

void hmset(Call& call) {
  set_pairs(call);
  call.reply.ok();
}

// Runs `edit` with the hash and the one field that the command names, if that exists.
template <class Edit>
void edit_field(const Call& call, const Edit& edit) {
  edit_hash(call, {call.args.subspan(2, 1)}, [&](WriteGuard& hash) { edit(hash, HashView(hash).find(call.args[2])); });
}

void hsetnx(Call& call) {
  edit_field(call, [&](WriteGuard& hash, const std::optional<HashField>& field) {
    call.reply.integer(field ? 0 : 1);
    if (field) return;
    HashEditor(hash).put({call.args[2], call.args[3]});
    fields_changed(call, hash, "hset", {call.args.subspan(2, 1)});
  });
}

void hincrby(Call& call) {
  const int64_t increment = to_int(call.args[3]);
  edit_field(call, [&](WriteGuard& hash, const std::optional<HashField>& field) {
    int64_t sum = field ? to_int(field->value, "ERR hash value is not an integer") : 0;
    if (__builtin_add_overflow(sum, increment, &sum)) fail("ERR increment or decrement would overflow");
    HashEditor(hash).put({call.args[2], NumberText(sum), HashEditor::kSameDeadline});
    fields_changed(call, hash, "hincrby", {call.args.subspan(2, 1)});
    call.reply.integer(sum);
  });
}

void hincrbyfloat(Call& call) {
  const long double increment = to_long_double(call.args[3]);
  if (!std::isfinite(increment)) fail("ERR value is NaN or Infinity");
  edit_field(call, [&](WriteGuard& hash, const std::optional<HashField>& field) {
    const long double sum = (field ? to_long_double(field->value, "ERR hash value is not a float") : 0) + increment;
    if (!std::isfinite(sum)) fail("ERR increment would produce NaN or Infinity");
    const std::string text = format_long_double(sum);
    HashEditor(hash).put({call.args[2], text, HashEditor::kSameDeadline});
    fields_changed(call, hash, "hincrbyfloat", {call.args.subspan(2, 1)});
    if (call.is_journalled()) call.journal_as({"HSETEX", hash.key(), "KEEPTTL", "FIELDS", 1, call.args[2], text});
    call.reply.bulk(text);
  });
}

void hdel(Call& call) {
  const NamedFields fields = {call.args.subspan(2)};
  edit_hash(call, fields, [&](WriteGuard& hash) {
    FieldRemoval removal(call, hash);
    fields.for_each(hash, [&](size_t i) { removal.remove(fields.words[i]); });
    call.reply.integer(removal.report());
  });
}

// Reading

void hget(Call& call) { reply_with_value(call.reply, read_hash(call).find(call.args[2])); }
void hexists(Call& call) { call.reply.integer(read_hash(call).find(call.args[2]) ? 1 : 0); }
void hlen(Call& call) { call.reply.integer(read_hash(call).size()); }

void hstrlen(Call& call) {
  const std::optional<HashField> field = read_hash(call).find(call.args[2]);
  call.reply.integer(field ? field->value.size() : 0);
}

void hmget(Call& call) {
  const HashView hash = read_hash(call);
  const NamedFields fields = {call.args.subspan(2)};
  call.reply.array(fields.count());
  fields.for_each(hash.value(), [&](size_t i) { reply_with_value(call.reply, hash.find(fields.words[i])); });
}

void write_pair(Reply& reply, const HashField& field) {
  char* out = reply.buffer().reserve(field.name.size() + field.value.size() + 2 * Reply::kBulkOverhead);
  reply.buffer().commit(Reply::write_bulk(Reply::write_bulk(out, field.name), field.value));
}

void hgetall(Call& call) {
  const HashView hash = read_hash(call);
  call.reply.map(hash.size());
  hash.for_each([&](const HashField& field) { write_pair(call.reply, field); });
}

template <Bytes HashField::* kPart>
void list_parts(Call& call) {
  const HashView hash = read_hash(call);
  call.reply.array(hash.size());
  hash.for_each([&](const HashField& field) { call.reply.bulk(field.*kPart); });
}

void hscan(Call& call) {
  uint64_t cursor = to_cursor(call.args[2]);
  const HashView hash = read_hash(call);
  const size_t mark = call.reply.mark();
  if (!hash.value()) return close_scan_reply(call.reply, mark, 0, 0);
  const ScanOptions options = parse_scan_options(call.args_from(3), Type::hash);
  size_t items = 0;
  cursor = hash.scan(cursor, options.count, [&](const HashField& field) {
    if (!options.matches(field.name)) return;
    options.no_values ? call.reply.bulk(field.name) : write_pair(call.reply, field);
    items += options.no_values ? 1 : 2;
  });
  close_scan_reply(call.reply, mark, cursor, items);
}

class FieldPopulation final : public Population {
 public:
  explicit FieldPopulation(const HashView& hash) : hash_(hash), size_(hash.size()) {}

  size_t size() const override { return size_; }
  void for_each(Visitor visit) const override {
    hash_.for_each([&](const HashField& field) { visit({field.name, field.value}); });
  }
  void pick(Random& random, Visitor visit) const override {
    const HashField field = hash_.pick(random);
    visit({field.name, field.value});
  }

 private:
  HashView hash_;
  size_t size_;
};

void hrandfield(Call& call) {
  if (call.args.size() > 2) {
    const DrawOptions options = parse_draw_options(call.args_from(2), "withvalues");
    const auto write_value = [](Reply& reply, const Population::Member& field) { reply.bulk(field.value); };
    return reply_with_draw(call, FieldPopulation(read_hash(call)), options, write_value);
  }
  const HashView hash = read_hash(call);
  hash.size() == 0 ? call.reply.null() : call.reply.bulk(hash.pick(call.random()).name);
}

bool prefetch_names(Prefetch& request) { return prefetch_first_members<HashView>(request, Type::hash, 2, 1); }
bool prefetch_pairs(Prefetch& request) { return prefetch_first_members<HashView>(request, Type::hash, 2, 2); }

constexpr CommandFlags kGrows = kWrite | kDenyOom | kFast;

// clang-format off
constexpr CommandRow kRows[] = {
    {"hset", hset, -4, kGrows, {key_at(1, kUpdates)}, "key <field value>...",
     "Gives fields of a hash their values and says how many were new.", prefetch_pairs},
    {"hmset", hmset, -4, kGrows, {key_at(1, kUpdates)}, "key <field value>...",
     "An older HSET that answers OK.", prefetch_pairs},
    {"hsetnx", hsetnx, 4, kGrows, {key_at(1, kInserts)}, "key field value",
     "Adds a field to a hash unless it is already there.", prefetch_pairs},
    {"hincrby", hincrby, 4, kGrows, {key_at(1, kReadsAndUpdates)}, "key field increment",
     "Adds an integer to a field, which starts at 0.", prefetch_pairs},
    {"hincrbyfloat", hincrbyfloat, 4, kGrows, {key_at(1, kReadsAndUpdates)}, "key field increment",
     "Adds a decimal number to a field, which starts at 0.", prefetch_pairs},
    {"hdel", hdel, -3, kWrite | kFast, {key_at(1, kDeletes)}, "key field...",
     "Takes fields out of a hash and says how many were there.", prefetch_names},
    {"hget", hget, 3, kReadOnly | kFast, {key_at(1, kReads)}, "key field",
     "Reads one field of a hash.", prefetch_names},
    {"hmget", hmget, -3, kReadOnly | kFast, {key_at(1, kReads)}, "key field...",
     "Reads several fields of a hash.", prefetch_names},
    {"hexists", hexists, 3, kReadOnly | kFast, {key_at(1, kKeyRO)}, "key field",
     "Says whether a hash has a field.", prefetch_names},
    {"hstrlen", hstrlen, 3, kReadOnly | kFast, {key_at(1, kKeyRO)}, "key field",
     "Gives the size of a field's value in bytes.", prefetch_names},
    {"hlen", hlen, 2, kReadOnly | kFast, {key_at(1, kKeyRO)}, "key",
     "Counts the fields of a hash."},
    {"hgetall", hgetall, 2, kReadOnly, {key_at(1, kReads)}, "key",
     "Lists a whole hash."},
    {"hkeys", list_parts<&HashField::name>, 2, kReadOnly, {key_at(1, kReads)}, "key",
     "Lists the names of a hash's fields."},
    {"hvals", list_parts<&HashField::value>, 2, kReadOnly, {key_at(1, kReads)}, "key",
     "Lists the values of a hash's fields."},
    {"hscan", hscan, -3, kReadOnly, {key_at(1, kReads)}, "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     "Lists a hash a page at a time."},
    {"hrandfield", hrandfield, -2, kReadOnly, {key_at(1, kReads)}, "key [count [WITHVALUES]]",
     "Draws fields at random; a negative count allows repeats."},
};
// clang-format on

}  // namespace

void add_hash_commands(Engine& engine) {
  add_kind(engine, kHashKind);
  add_commands(engine, kHashGroup, kRows);
  add_field_expiry_commands(engine);
}

}  // namespace redwing
