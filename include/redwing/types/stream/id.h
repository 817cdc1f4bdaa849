#pragma once

#include <compare>

#include "redwing/base/numbers.h"

namespace redwing {

struct StreamId {
  uint64_t ms = 0;
  uint64_t sequence = 0;

  static constexpr StreamId max() { return {UINT64_MAX, UINT64_MAX}; }

  friend auto operator<=>(const StreamId&, const StreamId&) = default;
  StreamId key() const { return *this; }
  bool is_zero() const { return (ms | sequence) == 0; }

  // Both wrap around.
  StreamId next() const { return {ms + (sequence == UINT64_MAX ? 1 : 0), sequence + 1}; }
  StreamId previous() const { return {ms - (sequence == 0 ? 1 : 0), sequence - 1}; }
};

// An ID as "ms-sequence", held by value.
class StreamIdText {
 public:
  static constexpr size_t kMaxChars = 41;

  explicit StreamIdText(StreamId id) {
    char* end = write_unsigned(text_, id.ms);
    *end++ = '-';
    size_ = write_unsigned(end, id.sequence) - text_;
  }

  operator Bytes() const { return {text_, size_}; }

 private:
  char text_[2 * kMaxNumberChars];
  size_t size_;
};

}  // namespace redwing
