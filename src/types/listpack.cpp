// Redis's two compact encodings, which exist here only inside RDB data.
//
//   listpack  total size (4), count (2), entries, FF. An entry is an encoding, its data, and the size of those two
//   ziplist   total size (4), offset of the last entry (4), count (2), entries, FF. An entry starts with the size of
//   the
//             one before
#include "redwing/base/numbers.h"
#include "redwing/types/packed.h"
#include "redwing/types/rdb_codec.h"

namespace redwing {
namespace {

constexpr uint8_t kEnd = 0xFF;
constexpr uint16_t kUnknownCount = UINT16_MAX;
constexpr size_t kListpackHeaderBytes = 6;

using Visit = FunctionRef<void(Bytes)>;

// Either text or an integer.
struct Item {
  Bytes text = {};
  std::optional<int64_t> integer = {};

  void pass_to(Visit visit) const { integer ? visit(NumberText(*integer)) : visit(text); }
};

Item signed_item(RdbReader& in, size_t size) {
  uint64_t bits = 0;
  std::memcpy(&bits, in.raw(size).data(), size);
  const size_t unused = 64 - 8 * size;
  return {.integer = static_cast<int64_t>(bits << unused) >> unused};
}

Item read_listpack_item(RdbReader& in, uint8_t first) {
  if (first < 0x80) return {.integer = first};
  if (first < 0xC0) return {in.raw(first & 0x3F)};
  if (first < 0xE0) return {.integer = static_cast<int16_t>((first << 8 | in.byte()) << 3) >> 3};
  if (first < 0xF0) return {in.raw((first & 0xFU) << 8 | in.byte())};
  if (first == 0xF0) return {in.raw(in.fixed<uint32_t>())};
  if (first <= 0xF4) return signed_item(in, first == 0xF4 ? 8 : first - 0xEF);
  throw RdbError("invalid listpack entry");
}

void check_back_size(RdbReader& in, size_t size) {
  size_t groups = varint_size(size);
  uint64_t stated = in.byte();
  // Older releases start sizes such as 16383 with a needless zero group.
  if (stated == 0) ++groups;
  bool is_valid = stated < 0x80;
  while (--groups > 0) {
    const uint8_t group = in.byte();
    is_valid = is_valid && group >= 0x80;
    stated = stated << 7 | (group & 0x7FU);
  }
  if (!is_valid || stated != size) throw RdbError("invalid size of a listpack entry");
}

char* write_back_size(char* out, size_t size) {
  size_t shift = 7 * (varint_size(size) - 1);
  *out++ = static_cast<char>(size >> shift);
  while (shift > 0) *out++ = static_cast<char>(size >> (shift -= 7) | 0x80);
  return out;
}

Item read_ziplist_item(RdbReader& in) {
  const uint8_t first = in.byte();
  if (first < 0x40) return {in.raw(first)};
  if (first < 0x80) return {in.raw((first & 0x3FU) << 8 | in.byte())};
  if (first < 0xC0) return {in.raw(__builtin_bswap32(in.fixed<uint32_t>()))};
  if (first >= 0xF1 && first <= 0xFD) return {.integer = first - 0xF1};
  switch (first) {
    case 0xFE: return signed_item(in, 1);
    case 0xC0: return signed_item(in, 2);
    case 0xF0: return signed_item(in, 3);
    case 0xD0: return signed_item(in, 4);
    case 0xE0: return signed_item(in, 8);
    default: throw RdbError("invalid ziplist entry");
  }
}

void check_totals(const RdbReader& in, uint32_t stated_size, uint16_t stated_count, size_t count) {
  if (in.remaining() != 0 || in.offset() != stated_size || (stated_count != kUnknownCount && stated_count != count)) {
    throw RdbError("a listpack or ziplist does not match its header");
  }
}

}  // namespace

void read_listpack(Bytes blob, Visit visit) {
  RdbReader in(blob);
  const auto stated_size = in.fixed<uint32_t>();
  const auto stated_count = in.fixed<uint16_t>();
  size_t count = 0;
  for (uint8_t first = in.byte(); first != kEnd; first = in.byte(), ++count) {
    const size_t start = in.offset() - 1;
    const Item item = read_listpack_item(in, first);
    check_back_size(in, in.offset() - start);
    item.pass_to(visit);
  }
  check_totals(in, stated_size, stated_count, count);
}

void read_ziplist(Bytes blob, Visit visit) {
  RdbReader in(blob);
  const auto stated_size = in.fixed<uint32_t>();
  const auto stated_last = in.fixed<uint32_t>();
  const auto stated_count = in.fixed<uint16_t>();
  size_t count = 0;
  size_t last = in.offset();
  for (uint8_t first = in.byte(); first != kEnd; first = in.byte(), ++count) {
    const size_t start = in.offset() - 1;
    const size_t previous_size = first == 0xFE ? in.fixed<uint32_t>() : first;
    if (previous_size != start - last) throw RdbError("invalid size of a ziplist entry");
    last = start;
    read_ziplist_item(in).pass_to(visit);
  }
  if (last != stated_last) throw RdbError("invalid offset of a ziplist's last entry");
  check_totals(in, stated_size, stated_count, count);
}

void ListpackBuilder::add(Bytes item) {
  char* const start = items_.reserve(item.size() + 10);
  char* out = start;
  if (item.size() < 64) {
    *out++ = static_cast<char>(0x80 | item.size());
  } else if (item.size() < 4096) {
    *out++ = static_cast<char>(0xE0 | item.size() >> 8);
    *out++ = static_cast<char>(item.size());
  } else {
    *out++ = static_cast<char>(0xF0);
    store(out, static_cast<uint32_t>(item.size()));
    out += 4;
  }
  out = copy_bytes(out, item);
  items_.commit(write_back_size(out, out - start));
  ++count_;
}

void ListpackBuilder::add_integer(int64_t item) {
  char* const start = items_.reserve(10);
  const auto fits = [item](int bits) { return item >> (bits - 1) == item >> 63; };
  size_t size = 1;
  if (item >= 0 && item < 128) {
    start[0] = static_cast<char>(item);
  } else if (fits(13)) {
    start[0] = static_cast<char>(0xC0 | (item >> 8 & 0x1F));
    start[size++] = static_cast<char>(item);
  } else {
    const size_t width = fits(16) ? 2 : fits(24) ? 3 : fits(32) ? 4 : 8;
    start[0] = static_cast<char>(width == 8 ? 0xF4 : 0xEF + width);
    store(start + 1, item);
    size += width;
  }
  items_.commit(write_back_size(start + size, size));
  ++count_;
}

void ListpackBuilder::finish(RdbWriter& out) {
  const size_t size = kListpackHeaderBytes + items_.size() + 1;
  out.length(size);
  out.fixed(static_cast<uint32_t>(size));
  out.fixed(count_ < kUnknownCount ? static_cast<uint16_t>(count_) : kUnknownCount);
  out.raw(items_.bytes());
  out.byte(kEnd);
  items_.clear();
  count_ = 0;
}

}  // namespace redwing
