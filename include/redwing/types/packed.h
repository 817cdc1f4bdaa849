// Items in a packed block: the bytes of a string after its length as a varint (7 bits a byte, low bits first).
#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

inline size_t varint_size(uint64_t value) { return (63 - __builtin_clzll(value | 1)) / 7 + 1; }

inline char* write_varint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// The readers move `at` past what they read. They trust the block, which must be our own.
inline uint64_t read_varint(const char*& at) {
  uint64_t value = static_cast<uint8_t>(*at++);
  if (value < 0x80) [[likely]]
    return value;
  value &= 0x7F;
  for (unsigned shift = 7;; shift += 7) {
    const auto byte = static_cast<uint8_t>(*at++);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

inline size_t item_size(Bytes item) { return varint_size(item.size()) + item.size(); }

inline char* write_item(char* out, Bytes item) { return copy_bytes(write_varint(out, item.size()), item); }

inline Bytes read_item(const char*& at) {
  const size_t size = read_varint(at);
  at += size;
  return {at - size, size};
}

}  // namespace redwing
