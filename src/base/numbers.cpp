#include "redwing/base/numbers.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "grisu.h"
#include "redwing/base/digits.h"

namespace redwing {
namespace {

template <class Float>
std::optional<Float> parse_with_c_library(Bytes text, Float (*convert)(const char*, char**)) {
  if (text.empty() || std::isspace(static_cast<uint8_t>(text[0])) != 0) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Float value = convert(terminated.c_str(), &end);
  const bool is_out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (end != terminated.data() + terminated.size() || is_out_of_range || std::isnan(value)) return std::nullopt;
  return value;
}

// Lays out `digits` × 10^`scale`.
char* write_decimal(char* out, Bytes digits, int scale) {
  const int count = static_cast<int>(digits.size());
  const int exponent = scale + count - 1;
  if (scale >= 0 && exponent < count + 7) return std::fill_n(copy_bytes(out, digits), scale, '0');
  if (scale < 0 && (scale > -7 || std::abs(exponent) < 4)) {
    if (exponent < 0) return copy_bytes(std::fill_n(copy_bytes(out, "0."), -exponent - 1, '0'), digits);
    return copy_bytes(copy_bytes(copy_bytes(out, digits.substr(0, exponent + 1)), "."), digits.substr(exponent + 1));
  }
  *out++ = digits[0];
  if (count > 1) out = copy_bytes(copy_bytes(out, "."), digits.substr(1));
  return write_int(copy_bytes(out, exponent < 0 ? "e-" : "e+"), std::abs(exponent));
}

}  // namespace

std::optional<uint64_t> parse_unsigned(Bytes text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_double(Bytes text) {
  if (const std::optional<int64_t> whole = parse_int(text)) return static_cast<double>(*whole);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size() && !std::isnan(value)) return value;
  // A leading '+' and hexadecimal are valid too.
  return parse_with_c_library<double>(text, std::strtod);
}

std::optional<long double> parse_long_double(Bytes text) {
  constexpr size_t kMaxChars = 5 * 1024 - 1;
  if (const std::optional<int64_t> whole = parse_int(text)) return static_cast<long double>(*whole);
  if (text.size() > kMaxChars) return std::nullopt;
  return parse_with_c_library<long double>(text, std::strtold);
}

char* write_unsigned(char* out, uint64_t value) {
  if (value >= kEightDigits) {
    out = write_unsigned(out, value / kEightDigits);
    store(out, digits_of(value % kEightDigits) | kZeros);
    return out + 8;
  }
  return write_short_number(out, value);
}

char* write_int(char* out, int64_t value) {
  *out = '-';
  return value < 0 ? write_unsigned(out + 1, 0 - static_cast<uint64_t>(value)) : write_unsigned(out, value);
}

char* write_double(char* out, double value) {
  if (std::isnan(value)) return copy_bytes(out, "nan");
  if (std::signbit(value)) *out++ = '-';
  value = std::fabs(value);
  if (std::isinf(value)) return copy_bytes(out, "inf");
  if (value <= 0x1p62 && value == static_cast<double>(static_cast<int64_t>(value))) {
    return write_int(out, static_cast<int64_t>(value));
  }
  const Decimal decimal = grisu_decimal(value);
  char digits[kMaxNumberChars];
  return write_decimal(out, Bytes(digits, write_unsigned(digits, decimal.digits)), decimal.scale);
}

std::string format_long_double(long double value) {
  char text[5 * 1024];
  const Bytes fixed(text, std::to_chars(text, text + sizeof text, value, std::chars_format::fixed, 17).ptr - text);
  if (!std::isfinite(value)) return std::string(fixed);
  Bytes trimmed = fixed.substr(0, fixed.find_last_not_of('0') + 1);
  if (trimmed.ends_with('.')) trimmed.remove_suffix(1);
  return std::string(trimmed == "-0" ? "0" : trimmed);
}

}  // namespace redwing
