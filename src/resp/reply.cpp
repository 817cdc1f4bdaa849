#include "redwing/resp/reply.h"

#include <algorithm>
#include <bit>

#include "base/digits.h"

namespace redwing {
namespace {

// "$9\r\n"
constexpr size_t kShortHeaderBytes = 4;

// Makes a bulk string of the number that was written after room for a short header.
char* frame_number(char* out, char* end) {
  const size_t size = end - out - kShortHeaderBytes;
  if (size >= 10) std::memmove(out + kShortHeaderBytes + 1, out + kShortHeaderBytes, size);
  return copy_bytes(Reply::write_header(out, '$', size) + size, "\r\n");
}

[[gnu::flatten]] inline char* write_short_bulk(char* out, uint32_t number) {
  char* const end = write_short_number(out + kShortHeaderBytes, number);
  store<uint32_t>(out, load<uint32_t>("$0\r\n") + ((end - out - kShortHeaderBytes) << 8));
  return copy_bytes(end, "\r\n");
}

// Most scores are such. Comparing bits leaves out negative numbers, -0 and NaN.
bool is_short_number(double value) {
  return std::bit_cast<uint64_t>(value) < std::bit_cast<uint64_t>(double{kEightDigits}) &&
         value == static_cast<int32_t>(value);
}

}  // namespace

void Reply::line(char kind, Bytes text) {
  char* out = buffer_.reserve(text.size() + 3);
  *out++ = kind;
  out = std::transform(text.begin(), text.end(), out, [](char c) { return c == '\r' || c == '\n' ? ' ' : c; });
  buffer_.commit(copy_bytes(out, "\r\n"));
}

void Reply::real(double value) {
  char* const out = buffer_.reserve(kBulkOverhead);
  if (!resp3_ && is_short_number(value)) return buffer_.commit(write_short_bulk(out, static_cast<int32_t>(value)));
  if (!resp3_) return buffer_.commit(frame_number(out, write_double(out + kShortHeaderBytes, value)));
  *out = ',';
  buffer_.commit(copy_bytes(write_double(out + 1, value), "\r\n"));
}

void Reply::bulk_integer(int64_t value) {
  char* const out = buffer_.reserve(kBulkOverhead);
  if (static_cast<uint64_t>(value) < kEightDigits) return buffer_.commit(write_short_bulk(out, value));
  buffer_.commit(frame_number(out, write_int(out + kShortHeaderBytes, value)));
}

void Reply::big_number(Bytes digits) { resp3_ ? line('(', digits) : bulk(digits); }

void Reply::verbatim(Bytes text, Bytes format) {
  if (!resp3_) return bulk(text);
  header('=', format.size() + 1 + text.size());
  for (const Bytes part : {format, Bytes(":"), text, Bytes("\r\n")}) raw(part);
}

char* Reply::bulk_space(size_t size) {
  char* space = write_header(buffer_.reserve(size + kBulkOverhead), '$', size);
  buffer_.commit(copy_bytes(space + size, "\r\n"));
  return space;
}

void Reply::insert_header(size_t mark, char kind, size_t count) {
  char text[kBulkOverhead];
  buffer_.insert(mark, Bytes(text, write_header(text, kind, count) - text));
}

}  // namespace redwing
