#pragma once

#include "redwing/base/random.h"

namespace redwing {

// Gives meaning to the 16 access bits of an entry: when it was last used, or how often it is.
class AccessMeter {
 public:
  explicit AccessMeter(Random& random) : random_(random) {}

  bool counts_frequency = false;
  bool counts_reads = true;
  int64_t log_factor = 10;
  int64_t decay_minutes = 1;

  void set_time(int64_t now_ms);

  uint16_t initial() const { return initial_; }
  uint16_t touched(uint16_t access) { return counts_frequency ? counted(access) : initial_; }

  int64_t idle_seconds(uint16_t access) const;
  uint16_t from_idle_seconds(int64_t seconds) const;
  // A logarithmic count from 0 to 255 that fades with time.
  int64_t frequency(uint16_t access) const;
  uint16_t from_frequency(int64_t frequency) const;

  // The same meaning in a form that lasts. A time is exact for only nine hours, so each entry must pass through here
  // more often than that.
  uint16_t aged(uint16_t access) const;

 private:
  uint16_t counted(uint16_t access);

  Random& random_;
  int64_t now_seconds_ = 0;
  uint16_t initial_ = 0;
};

}  // namespace redwing
