// Integers that order as other things do, for sorting without comparing those.
#pragma once

#include <bit>

#include "redwing/base/bytes.h"

namespace redwing {

inline uint64_t order_key(double number) {
  // Adding zero makes -0 equal to 0.
  const auto bits = std::bit_cast<uint64_t>(number + 0.0);
  return number < 0 ? ~bits : bits | uint64_t{1} << 63;
}

// Eight bytes from `offset`, padded with zeros.
inline uint64_t order_key(Bytes text, size_t offset) {
  char bytes[8] = {};
  if (offset < text.size()) copy_bytes(bytes, text.substr(offset, sizeof bytes));
  return __builtin_bswap64(load<uint64_t>(bytes));
}

}  // namespace redwing
