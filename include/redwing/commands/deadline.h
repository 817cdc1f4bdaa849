// Deadlines as commands state them: EX seconds, PX milliseconds, EXAT unix-seconds or PXAT unix-milliseconds.
#pragma once

#include "redwing/engine/call.h"

namespace redwing {

enum class TimeForm : uint8_t { seconds, milliseconds, unix_seconds, unix_milliseconds };

constexpr bool is_relative(TimeForm form) { return form == TimeForm::seconds || form == TimeForm::milliseconds; }

// Takes the next argument if it is EX, PX, EXAT or PXAT and a value follows it. The value is left to take.
inline std::optional<TimeForm> accept_time_form(ArgReader& reader) {
  if (reader.accept("ex", 1)) return TimeForm::seconds;
  if (reader.accept("px", 1)) return TimeForm::milliseconds;
  if (reader.accept("exat", 1)) return TimeForm::unix_seconds;
  if (reader.accept("pxat", 1)) return TimeForm::unix_milliseconds;
  return std::nullopt;
}

[[noreturn]] inline void fail_expire_time(const Call& call) {
  fail({"ERR invalid expire time in '", call.command.name, "' command"});
}

// In Unix milliseconds. `amount` may be zero or negative, as in EXPIRE. Fails the command on overflow.
inline int64_t deadline_from(const Call& call, TimeForm form, int64_t amount) {
  const int64_t scale = form == TimeForm::seconds || form == TimeForm::unix_seconds ? 1000 : 1;
  int64_t deadline_ms = 0;
  if (__builtin_mul_overflow(amount, scale, &deadline_ms) ||
      __builtin_add_overflow(deadline_ms, is_relative(form) ? call.now_ms() : 0, &deadline_ms)) [[unlikely]]
    fail_expire_time(call);
  return deadline_ms;
}

// The same for an argument that must be a positive integer, as in SET.
inline int64_t to_deadline(const Call& call, TimeForm form, Bytes word) {
  const int64_t amount = to_int(word);
  if (amount <= 0) [[unlikely]]
    fail_expire_time(call);
  return deadline_from(call, form, amount);
}

}  // namespace redwing
