// Writing numbers of up to eight digits without a branch.
#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

inline constexpr uint64_t kEightDigits = 100'000'000;
inline constexpr uint64_t kZeros = 0x3030303030303030;

// Eight digits, one in each byte, the first lowest. It halves all groups at once, so the number's length, which
// std::to_chars branches on, does not matter.
inline uint64_t digits_of(uint32_t value) {
  const uint64_t fours = value / 10000 | uint64_t{value % 10000} << 32;
  const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
  const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
  return tens | (twos - tens * 10) << 8;
}

// `value` is below kEightDigits, and `out` has room for eight bytes.
inline char* write_short_number(char* out, uint32_t value) {
  const uint64_t digits = digits_of(value);
  const unsigned leading_zeros = __builtin_ctzll(digits | uint64_t{1} << 56) / 8;
  store(out, (digits | kZeros) >> 8 * leading_zeros);
  return out + 8 - leading_zeros;
}

}  // namespace redwing
