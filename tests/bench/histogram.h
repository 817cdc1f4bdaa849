#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace redwing::bench {

// Counts values by their seven leading bits, so a quantile is at most 1/64 too high.
class Histogram {
 public:
  void add(uint64_t value) {
    const int shift = std::bit_width(value >> kLeadingBits);
    ++counts_[(shift << kLeadingBits) + (value >> shift)];
    ++total_;
    max_ = std::max(max_, value);
  }

  uint64_t quantile(double share) const {
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
      seen += counts_[bucket];
      if (seen >= share * total_) {
        const uint64_t leading = bucket % (1U << kLeadingBits);
        return std::min(max_, ((leading + 1) << (bucket >> kLeadingBits)) - 1);
      }
    }
    return max_;
  }

  uint64_t total() const { return total_; }
  uint64_t max() const { return max_; }

 private:
  static constexpr int kLeadingBits = 7;

  std::array<uint64_t, 64 << kLeadingBits> counts_{};
  uint64_t total_ = 0;
  uint64_t max_ = 0;
};

}  // namespace redwing::bench
