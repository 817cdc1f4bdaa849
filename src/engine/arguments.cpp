#include "redwing/engine/arguments.h"

#include <algorithm>
#include <cmath>

#include "redwing/base/clock.h"

namespace redwing {
namespace {

constexpr Bytes kTimeoutOutOfRange = "ERR timeout is out of range";

int64_t deadline_after(int64_t timeout_ms, int64_t now_ms) {
  if (timeout_ms < 0) fail("ERR timeout is negative");
  if (timeout_ms > INT64_MAX - now_ms) fail(kTimeoutOutOfRange);
  return timeout_ms == 0 ? kNever : now_ms + timeout_ms;
}

}  // namespace

int64_t to_int_between(Bytes word, int64_t min, int64_t max, Bytes error) {
  const int64_t value = to_int(word, error.empty() ? kNotInteger : error);
  if (value >= min && value <= max) return value;
  if (!error.empty()) fail(error);
  fail({"ERR value is out of range, value must between ", min, " and ", max});
}

double to_double(Bytes word, Bytes error) {
  const std::optional<double> value = parse_double(word);
  if (!value) fail(error);
  return *value;
}

long double to_long_double(Bytes word, Bytes error) {
  const std::optional<long double> value = parse_long_double(word);
  if (!value) fail(error);
  return *value;
}

int64_t to_timeout_from_seconds(Bytes word, int64_t now_ms) {
  const long double ms = std::ceil(to_long_double(word, "ERR timeout is not a float or out of range") * 1000);
  if (ms > static_cast<long double>(INT64_MAX)) fail(kTimeoutOutOfRange);
  return deadline_after(ms < 0 ? -1 : static_cast<int64_t>(ms), now_ms);
}

int64_t to_timeout_from_ms(Bytes word, int64_t now_ms) {
  return deadline_after(to_int(word, "ERR timeout is not an integer or out of range"), now_ms);
}

IndexRange clamp_range(int64_t start, int64_t stop, size_t size) {
  const auto length = static_cast<int64_t>(size);
  start = std::max<int64_t>(start < 0 ? start + length : start, 0);
  stop = std::min(stop < 0 ? stop + length : stop, length - 1);
  if (start > stop) return {};
  return {static_cast<size_t>(start), static_cast<size_t>(stop - start + 1)};
}

OwnedArgs::OwnedArgs(Args args) {
  size_t total = 0;
  for (const Bytes word : args) total += word.size();
  bytes_.resize(total + 1);
  views_.reserve(args.size());
  char* out = bytes_.data();
  for (const Bytes word : args) {
    views_.emplace_back(out, word.size());
    out = copy_bytes(out, word);
  }
}

}  // namespace redwing
