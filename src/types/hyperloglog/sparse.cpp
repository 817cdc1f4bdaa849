#include "types/hyperloglog/sparse.h"

#include <algorithm>

#include "redwing/base/bits.h"

namespace redwing::hyperloglog {
namespace {

constexpr size_t kMaxValueRun = 4;
constexpr size_t kMaxShortZeroRun = 64;
constexpr uint64_t kEachByte = 0x0101010101010101;

// Up to kMaxValueRun registers, or any number of zeros.
char* write_run(char* out, uint8_t value, size_t length) {
  if (length == 0) return out;
  if (value > 0) {
    *out++ = static_cast<char>(0x80 | (value - 1) << 2 | (length - 1));
    return out;
  }
  if (length > kMaxShortZeroRun) *out++ = static_cast<char>(0x40 | (length - 1) >> 8);
  *out++ = static_cast<char>(length - 1);
  return out;
}

size_t sum_of_bytes(uint64_t word) {
  constexpr uint64_t kEachPair = 0x0001000100010001;
  return ((word & 0xFF * kEachPair) + (word >> 8 & 0xFF * kEachPair)) * kEachPair >> 48;
}

struct Cursor {
  size_t offset = 0;
  size_t first_register = 0;
};

// Steps over the whole codes in the next 8 bytes at once, since one at a time each would wait for the one before.
Cursor after_word(Bytes body, Cursor from) {
  const auto word = load<uint64_t>(&body[from.offset]);
  // Each mask has the low bit of the bytes that it selects. A byte 01xxxxxx starts a long code unless it ends one.
  const uint64_t like_long = word >> 6 & ~word >> 7 & kEachByte;
  uint64_t starts = like_long & ~(like_long << 8);
  for (int i = 0; i < 3; ++i) starts |= like_long & like_long << 8 & starts << 16;
  const uint64_t ends = starts << 8;
  const uint64_t cut_short = starts & uint64_t{1} << 56;
  const uint64_t zero_runs = ~word >> 7 & kEachByte & ~starts & ~ends;
  const uint64_t value_runs = word >> 7 & kEachByte & ~ends;
  const size_t codes = (kEachByte & ~ends & ~cut_short) * kEachByte >> 56;
  const size_t low = sum_of_bytes(word & (zero_runs * 63 | value_runs * 3 | ends * 255));
  const size_t high = sum_of_bytes(word & (starts & ~cut_short) * 63);
  return {from.offset + 8 - (cut_short >> 56), from.first_register + codes + low + 256 * high};
}

struct Found {
  Cursor at;
  // The code before it, unless it is the first or starts before the register.
  size_t previous_offset;
};

// Finds the run that holds a register, or else the end of the body.
Found find_run(Bytes body, size_t index) {
  Cursor at;
  while (at.offset + 8 <= body.size()) {
    const Cursor next = after_word(body, at);
    if (next.first_register >= index) break;
    at = next;
  }
  size_t previous_offset = at.offset;
  while (at.offset < body.size()) {
    const Run run = Run::at(body, at.offset);
    if (at.first_register + run.length > index) break;
    previous_offset = at.offset;
    at = {at.offset + run.code_bytes, at.first_register + run.length};
  }
  return {at, previous_offset};
}

Bytes body_of(const Value& value) { return value.packed().substr(kHeaderBytes); }

// Joins neighbouring runs of one value, among the few codes that a change can have touched.
void join_runs(MutableValue& value, size_t offset) {
  for (int step = 0; step < 5; ++step) {
    const Bytes body = body_of(value);
    if (offset + 1 >= body.size()) return;
    const Run run = Run::at(body, offset);
    const Run next = run.value > 0 ? Run::at(body, offset + 1) : Run{};
    if (run.value > 0 && next.value == run.value && run.length + next.length <= kMaxValueRun) {
      write_run(value.splice(kHeaderBytes + offset, 2, 1), run.value, run.length + next.length);
    } else {
      offset += run.code_bytes;
    }
  }
}

size_t end_of_run(const Registers& registers, size_t first) {
  if (registers[first] == 0) {
    const auto* bytes = reinterpret_cast<const char*>(registers.data());
    return bits::find(bytes, true, first * 8, kRegisterCount * 8).value_or(kRegisterCount * 8) / 8;
  }
  const size_t limit = std::min<size_t>(first + kMaxValueRun, kRegisterCount);
  size_t end = first + 1;
  while (end < limit && registers[end] == registers[first]) ++end;
  return end;
}

}  // namespace

bool covers_all_registers(Bytes body) {
  const Cursor end = find_run(body, kRegisterCount).at;
  return end.offset == body.size() && end.first_register == kRegisterCount;
}

Raised raise_sparse(MutableValue& value, size_t index, uint8_t least, size_t max_bytes) {
  if (least > kMaxSparseValue) return Raised::does_not_fit;
  const Bytes body = body_of(value);
  const auto [at, previous_offset] = find_run(body, index);
  if (at.offset == body.size()) return Raised::corrupt;
  const Run run = Run::at(body, at.offset);
  if (run.length > kRegisterCount) return Raised::corrupt;
  if (run.value >= least) return Raised::no;

  char codes[5];
  char* end = write_run(codes, run.value, index - at.first_register);
  end = write_run(end, least, 1);
  end = write_run(end, run.value, at.first_register + run.length - 1 - index);
  const Bytes replacement(codes, end);
  if (replacement.size() > run.code_bytes && value.packed().size() + replacement.size() - run.code_bytes > max_bytes) {
    return Raised::does_not_fit;
  }
  std::copy(codes, end, value.splice(kHeaderBytes + at.offset, run.code_bytes, replacement.size()));
  join_runs(value, previous_offset);
  return Raised::yes;
}

std::optional<std::string> encode_sparse(const Registers& registers, size_t max_bytes) {
  std::string body;
  for (size_t at = 0; at != kRegisterCount;) {
    const uint8_t value = registers[at];
    if (value > kMaxSparseValue) return std::nullopt;
    const size_t end = end_of_run(registers, at);
    char code[2];
    body.append(code, write_run(code, value, end - at));
    if (body.size() > max_bytes) return std::nullopt;
    at = end;
  }
  return body;
}

}  // namespace redwing::hyperloglog
