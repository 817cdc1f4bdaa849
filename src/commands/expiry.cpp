#include "redwing/commands/core.h"
#include "redwing/commands/deadline.h"

namespace redwing {
namespace {

struct Conditions {
  bool if_none = false;
  bool if_any = false;
  bool if_later = false;
  bool if_earlier = false;

  bool allow(std::optional<int64_t> current, int64_t deadline) const {
    if (!current) return !if_any && !if_later;
    return !if_none && !(if_later && deadline <= *current) && !(if_earlier && deadline >= *current);
  }
};

Conditions parse_conditions(ArgReader args) {
  Conditions only;
  while (!args.done()) {
    const auto flag = args.accept_one<bool*>(
        {{"NX", &only.if_none}, {"XX", &only.if_any}, {"GT", &only.if_later}, {"LT", &only.if_earlier}});
    if (!flag) fail({"ERR Unsupported option ", excerpt(args.next())});
    **flag = true;
  }
  if (only.if_none && (only.if_any || only.if_later || only.if_earlier)) {
    fail("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (only.if_later && only.if_earlier) fail("ERR GT and LT options at the same time are not compatible");
  return only;
}

template <TimeForm kForm>
void expire(Call& call) {
  const Conditions conditions = parse_conditions(call.args_from(3));
  const int64_t deadline = deadline_from(call, kForm, to_int(call.args[2]));
  WriteGuard key = call.write(1);
  if (!key || !conditions.allow(deadline_of(key), deadline)) return call.reply.integer(0);
  if (call.is_past(deadline)) {
    key.remove();
    call.journal_as({"DEL", call.args[1]});
  } else {
    key.set_deadline(deadline);
    key.changed(EventClass::generic, "expire");
    if (call.is_journalled()) call.journal_as({"PEXPIREAT", call.args[1], deadline});
  }
  call.reply.integer(1);
}

template <TimeForm kForm>
void time_to_live(Call& call) {
  const Value value = call.db.inspect(call.hashed(1));
  const std::optional<int64_t> deadline = value ? deadline_of(value) : std::nullopt;
  if (!deadline) return call.reply.integer(value ? -1 : -2);
  const uint64_t ms = std::max<int64_t>(*deadline - (is_relative(kForm) ? call.now_ms() : 0), 0);
  const bool in_seconds = kForm == TimeForm::seconds || kForm == TimeForm::unix_seconds;
  call.reply.integer(in_seconds ? (ms + 500) / 1000 : ms);
}

void persist(Call& call) {
  WriteGuard key = call.write(1);
  const bool had_deadline = key.clear_deadline();
  if (had_deadline) key.changed(EventClass::generic, "persist");
  call.reply.integer(had_deadline ? 1 : 0);
}

using enum TimeForm;
constexpr KeySpec kChangedKey = key_at(1, kUpdates);
constexpr KeySpec kReadKey = key_at(1, kReads);
constexpr CommandFlags kSets = kWrite | kFast;
constexpr CommandFlags kGets = kReadOnly | kFast;

constexpr CommandRow kRows[] = {
    {"expire",
     expire<seconds>,
     -3,
     kSets,
     {kChangedKey},
     "key seconds [NX|XX|GT|LT]",
     "Has a key removed after some seconds."},
    {"pexpire",
     expire<milliseconds>,
     -3,
     kSets,
     {kChangedKey},
     "key milliseconds [NX|XX|GT|LT]",
     "Has a key removed after some milliseconds."},
    {"expireat",
     expire<unix_seconds>,
     -3,
     kSets,
     {kChangedKey},
     "key unix-time-seconds [NX|XX|GT|LT]",
     "Has a key removed at a time."},
    {"pexpireat",
     expire<unix_milliseconds>,
     -3,
     kSets,
     {kChangedKey},
     "key unix-time-milliseconds [NX|XX|GT|LT]",
     "Has a key removed at a time in milliseconds."},
    {"persist", persist, 2, kSets, {kChangedKey}, "key", "Takes away a key's deadline."},
    {"ttl", time_to_live<seconds>, 2, kGets, {kReadKey}, "key", "Gives the seconds that a key has left."},
    {"pttl", time_to_live<milliseconds>, 2, kGets, {kReadKey}, "key", "Gives the milliseconds that a key has left."},
    {"expiretime", time_to_live<unix_seconds>, 2, kGets, {kReadKey}, "key", "Gives a key's deadline in Unix seconds."},
    {"pexpiretime",
     time_to_live<unix_milliseconds>,
     2,
     kGets,
     {kReadKey},
     "key",
     "Gives a key's deadline in Unix milliseconds."},
};

}  // namespace

void add_expiry_commands(Engine& engine) { add_commands(engine, kGenericGroup, kRows); }

}  // namespace redwing
