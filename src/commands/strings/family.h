// What the files of the string family share.
#pragma once

#include "redwing/commands/deadline.h"
#include "redwing/types/string.h"

namespace redwing {

inline constexpr CommandGroup kStringGroup = {"string", "string"};

void add_string_set_commands(Engine& engine);
void add_counter_commands(Engine& engine);
void add_lcs_command(Engine& engine);

// The range must lie within the string.
void reply_range(Call& call, const Value& value, size_t offset, size_t count);

// Null if the value is absent.
inline void reply_string(Call& call, const Value& value) {
  if (!value) {
    call.reply.null();
  } else if (value.is_packed()) [[likely]] {
    call.reply.bulk(value.packed());
  } else {
    reply_range(call, value, 0, strings::size(value));
  }
}

// Sixteen hexadecimal digits.
std::string digest_of(const Value& value);

// What a write does with the key's deadline.
struct Expiry {
  enum class Action : uint8_t { clear, keep, set };

  Action action = Action::clear;
  int64_t deadline_ms = 0;

  // Cheapest before the value is assigned.
  void apply(WriteGuard& guard) const {
    if (action == Action::set) {
      guard.set_deadline(deadline_ms);
    } else if (action == Action::clear && guard && Entry::has_deadline(guard.record())) {
      guard.clear_deadline();
    }
  }
  bool is_past(const Call& call) const { return action == Action::set && call.is_past(deadline_ms); }
};

// States the command's effect on its first key as a SET that depends on neither the time nor the old value.
void journal_as_set(Call& call, Bytes value, const Expiry& expiry);
// Removes the command's first key, and states that as its effect. False if there was none.
bool remove_as_del(Call& call, WriteGuard& guard);

}  // namespace redwing
