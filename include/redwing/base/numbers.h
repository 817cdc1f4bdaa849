#pragma once

#include <optional>
#include <string>

#include "redwing/base/bytes.h"

namespace redwing {

// Accepts only the text that write_int gives: no '+', spaces, leading zeros or "-0".
inline std::optional<int64_t> parse_int(Bytes text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 19 || (text[0] == '0' && (negative || text.size() > 1))) return std::nullopt;
  uint64_t magnitude = 0;
  for (const char c : text) {
    const auto digit = static_cast<uint8_t>(c - '0');
    if (digit > 9) return std::nullopt;
    magnitude = magnitude * 10 + digit;
  }
  if (magnitude > uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
}

// Digits only; leading zeros are allowed.
std::optional<uint64_t> parse_unsigned(Bytes text);

// Both take what strtod takes, infinities included, but no spaces, no NaN and nothing out of range.
std::optional<double> parse_double(Bytes text);
std::optional<long double> parse_long_double(Bytes text);

// The writers need this much room, and return the end of the text.
inline constexpr size_t kMaxNumberChars = 32;
char* write_unsigned(char* out, uint64_t value);
char* write_int(char* out, int64_t value);
// The shortest text that reads back the same: 4, 0.00001, 1e-7, 3e+40, inf.
char* write_double(char* out, double value);

// Up to 17 decimals and never an exponent.
std::string format_long_double(long double value);

// The text of a number, held by value.
class NumberText {
 public:
  NumberText() = default;
  explicit NumberText(int64_t value) : size_(write_int(text_, value) - text_) {}
  explicit NumberText(uint64_t value) : size_(write_unsigned(text_, value) - text_) {}
  explicit NumberText(double value) : size_(write_double(text_, value) - text_) {}

  operator Bytes() const { return {text_, size_}; }

 private:
  char text_[kMaxNumberChars];
  size_t size_ = 0;
};

}  // namespace redwing
