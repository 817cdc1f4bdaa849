// The two packed forms of a set; see types/set.h.
#pragma once

#include "redwing/types/packed_rows.h"
#include "types/set/sorted_numbers.h"

namespace redwing {

inline constexpr size_t kMaxPackedIntegers = 512;
inline constexpr size_t kMaxPackedStrings = 128;

using MemberRow = PackedRow<1>;

inline bool holds_packed_strings(const Value& set) { return set && set.is_packed() && set.packed().starts_with('\0'); }

inline MemberRow first_member(const Value& set) { return MemberRow(set.packed().substr(1)); }

// A set with no bytes, or with no value at all, reads as an empty one of these.
class PackedIntegers {
 public:
  explicit PackedIntegers(const Value& set) {
    if (!set || set.packed().empty()) return;
    width_ = static_cast<uint8_t>(set.packed()[0]);
    numbers_ = set.packed().substr(1);
  }

  static size_t width_for(int64_t number) {
    if (number == static_cast<int16_t>(number)) return 2;
    return number == static_cast<int32_t>(number) ? 4 : 8;
  }

  size_t width() const { return width_; }
  size_t size() const { return numbers_.size() >> __builtin_ctzll(width_); }
  Bytes bytes() const { return numbers_; }

  int64_t operator[](size_t index) const {
    const char* at = numbers_.data() + index * width_;
    if (width_ == 2) return load<int16_t>(at);
    return width_ == 4 ? load<int32_t>(at) : load<int64_t>(at);
  }

  struct Place {
    size_t index;
    bool is_taken;
  };

  // Where `number` is or belongs.
  Place find(int64_t number) const {
    const size_t count = size();
    if (width_for(number) > width_) return {number < 0 ? 0 : count, false};
    const size_t index = width_ == 2   ? count_below(numbers_.data(), count, static_cast<int16_t>(number))
                         : width_ == 4 ? count_below(numbers_.data(), count, static_cast<int32_t>(number))
                                       : count_below(numbers_.data(), count, number);
    return {index, index < count && (*this)[index] == number};
  }

 private:
  Bytes numbers_;
  size_t width_ = 2;
};

}  // namespace redwing
