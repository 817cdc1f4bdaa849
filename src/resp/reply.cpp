#include "redwing/resp/reply.h"

#include <algorithm>

#include "redwing/resp/number_bulks.h"

namespace redwing {

void Reply::line(char kind, Bytes text) {
  char* out = buffer_.reserve(text.size() + 3);
  *out++ = kind;
  out = std::transform(text.begin(), text.end(), out, [](char c) { return c == '\r' || c == '\n' ? ' ' : c; });
  buffer_.commit(copy_bytes(out, "\r\n"));
}

void Reply::real(double value) { buffer_.commit(write_real(buffer_.reserve(kBulkOverhead), value, resp3_)); }

void Reply::bulk_integer(int64_t value) { buffer_.commit(write_integer_bulk(buffer_.reserve(kBulkOverhead), value)); }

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
