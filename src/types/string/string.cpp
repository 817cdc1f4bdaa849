#include "redwing/types/string.h"

#include <algorithm>
#include <bit>

#include "types/string/chunked_string.h"

namespace redwing::strings {
namespace {

// An object with one chunk takes about this much.
constexpr size_t kAlwaysPackedBytes = 80;

// A listed bit costs two bytes.
bool suits_packing(size_t size, uint64_t ones) {
  return size <= kAlwaysPackedBytes || (size <= kMaxPackedBytes && ones * 2 >= size);
}

}  // namespace

size_t object_size(const Value& value) { return value.object<ChunkedString>().size(); }

void assign_long(MutableValue& value, Bytes bytes) {
  value.assign(Type::string, std::make_unique<ChunkedString>(bytes));
}

void copy(const Value& value, size_t offset, size_t count, char* out) {
  if (count == 0) return;
  if (value.is_packed()) {
    copy_bytes(out, value.packed().substr(offset, count));
  } else {
    value.object<ChunkedString>().read(offset, count, out);
  }
}

void grow(MutableValue& value, size_t size, uint64_t new_ones) {
  if (!value) value.assign_space(Type::string, 0);
  if (value.is_packed()) {
    const Bytes old = value.packed();
    if (size <= old.size()) return;
    // Counting the bits only each time the length doubles keeps small steps cheap.
    const bool is_small_step = size <= kMaxPackedBytes && std::bit_width(size) == std::bit_width(old.size());
    if (is_small_step || suits_packing(size, new_ones) || suits_packing(size, new_ones + bits::count(old))) {
      std::memset(value.splice(old.size(), 0, size - old.size()), 0, size - old.size());
      return;
    }
    assign_long(value, old);
  }
  value.mutable_object<ChunkedString>().write(size, {});
}

void settle(MutableValue& value) {
  const auto& string = value.object<ChunkedString>();
  if (suits_packing(string.size(), string.ones())) [[unlikely]]
    pack(value);
}

void write(MutableValue& value, size_t offset, Bytes bytes) {
  grow(value, offset + bytes.size(), bytes.size() * 8);
  if (value.is_packed()) {
    copy_bytes(value.packed_data() + offset, bytes);
  } else {
    value.mutable_object<ChunkedString>().write(offset, bytes);
    settle(value);
  }
}

void pack(MutableValue& value) {
  if (value.is_packed()) return;
  std::string scratch;
  value.assign(Type::string, bytes(value, scratch));
}

}  // namespace redwing::strings
