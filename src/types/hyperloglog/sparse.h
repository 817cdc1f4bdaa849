// The runs of a sparse sketch. `body` is what follows the header.
#pragma once

#include <string>

#include "redwing/types/hyperloglog.h"

namespace redwing::hyperloglog {

inline constexpr uint8_t kMaxSparseValue = 32;

struct Run {
  // The one at `offset`. A code that the body cuts short reads as more registers than there are.
  static Run at(Bytes body, size_t offset) {
    const auto code = static_cast<uint8_t>(body[offset]);
    if (code >= 0x80) return {static_cast<uint8_t>((code >> 2 & 31) + 1), (code & 3U) + 1, 1};
    if (code < 0x40) return {0, code + 1U, 1};
    if (offset + 1 == body.size()) return {0, kRegisterCount + 1, 1};
    return {0, ((code & 63U) << 8 | static_cast<uint8_t>(body[offset + 1])) + 1, 2};
  }

  uint8_t value;
  size_t length;
  size_t code_bytes;
};

// Gives `visit` each run and its first register. False unless the runs cover the registers exactly.
template <class Visit>
bool for_each_run(Bytes body, Visit visit) {
  size_t first = 0;
  for (size_t offset = 0; offset < body.size();) {
    const Run run = Run::at(body, offset);
    if (first + run.length > kRegisterCount) return false;
    visit(run, first);
    first += run.length;
    offset += run.code_bytes;
  }
  return first == kRegisterCount;
}

bool covers_all_registers(Bytes body);

enum class Raised : uint8_t { no, yes, does_not_fit, corrupt };
// Makes a register of a sparse sketch at least `least`, unless the sketch would then pass `max_bytes`.
Raised raise_sparse(MutableValue& value, size_t index, uint8_t least, size_t max_bytes);

// Empty if a value is too high or the body would pass `max_bytes`.
std::optional<std::string> encode_sparse(const Registers& registers, size_t max_bytes);

}  // namespace redwing::hyperloglog
