// Numbers as Reply writes them, for loops that reserve once and write many. Each needs Reply::kBulkOverhead bytes.
#pragma once

#include <bit>

#include "redwing/base/digits.h"
#include "redwing/resp/reply.h"

namespace redwing {

// "$9\r\n"
inline constexpr size_t kShortHeaderBytes = 4;

// Makes a bulk string of the number that was written after room for a short header.
inline char* frame_number(char* out, char* end) {
  const size_t size = end - out - kShortHeaderBytes;
  if (size >= 10) std::memmove(out + kShortHeaderBytes + 1, out + kShortHeaderBytes, size);
  return copy_bytes(Reply::write_header(out, '$', size) + size, "\r\n");
}

[[gnu::always_inline]] inline char* write_short_number_bulk(char* out, uint32_t number) {
  char* const end = write_short_number(out + kShortHeaderBytes, number);
  store<uint32_t>(out, load<uint32_t>("$0\r\n") + ((end - out - kShortHeaderBytes) << 8));
  return copy_bytes(end, "\r\n");
}

inline char* write_integer_bulk(char* out, int64_t number) {
  if (static_cast<uint64_t>(number) < kEightDigits) return write_short_number_bulk(out, number);
  return frame_number(out, write_int(out + kShortHeaderBytes, number));
}

[[gnu::always_inline]] inline char* write_real(char* out, double value, bool is_resp3) {
  // Most scores are short and whole. Comparing bits leaves out negative numbers, -0 and NaN.
  const bool is_short = std::bit_cast<uint64_t>(value) < std::bit_cast<uint64_t>(double{kEightDigits}) &&
                        value == static_cast<int32_t>(value);
  if (is_resp3) {
    *out++ = ',';
    return copy_bytes(is_short ? write_short_number(out, static_cast<int32_t>(value)) : write_double(out, value),
                      "\r\n");
  }
  if (is_short) return write_short_number_bulk(out, static_cast<int32_t>(value));
  return frame_number(out, write_double(out + kShortHeaderBytes, value));
}

}  // namespace redwing
