#pragma once

#include <algorithm>

#include "redwing/base/table.h"

namespace redwing {

// A stamp is a deadline in steps since 2020, which reaches to 2089. Later deadlines share the last stamp.
inline constexpr uint32_t kNoStamp = UINT32_MAX;
inline constexpr int64_t kFirstStep = 1'577'836'800'000 / TableCore::kDeadlineStepMs;

inline uint32_t stamp_of(int64_t deadline_ms) {
  if (deadline_ms == kNever) return kNoStamp;
  return std::clamp<int64_t>(deadline_ms / TableCore::kDeadlineStepMs - kFirstStep, 0, kNoStamp - 1);
}

// The numbers of the set bits of a mask, for a range-based loop.
class Slots {
 public:
  explicit Slots(unsigned mask) : mask_(mask) {}
  Slots begin() const { return *this; }
  static Slots end() { return Slots(0); }
  unsigned operator*() const { return __builtin_ctz(mask_); }
  void operator++() { mask_ &= mask_ - 1; }
  bool operator==(const Slots&) const = default;

 private:
  unsigned mask_;
};

template <class Visit>
void for_each_slot(TableBucket* buckets, unsigned width, const Visit& visit) {
  for (TableBucket* bucket = buckets; bucket != buckets + width; ++bucket) {
    for (const unsigned slot : Slots(bucket->occupied())) visit(*bucket, slot);
  }
}

inline void release_cell(uint64_t reference) {
  if ((reference & TableBucket::kIndirectBit) != 0) [[unlikely]]
    memory::release(TableBucket::block_at(reference));
}

}  // namespace redwing
