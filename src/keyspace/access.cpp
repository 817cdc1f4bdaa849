// A time of last use is 15 bits of seconds, or with the top bit set, 15 bits of coarse steps that reach back a year.
// A frequency is 8 bits of minutes, for fading, above an 8-bit count.
#include "redwing/keyspace/access.h"

#include <algorithm>

namespace redwing {
namespace {

constexpr int64_t kTimeMask = 0x7FFF;
constexpr uint16_t kCoarseBit = 0x8000;
constexpr int64_t kCoarseSeconds = 1024;
constexpr int64_t kExactForSeconds = int64_t{4} * 3600;
constexpr int64_t kMaxIdleSeconds = (kTimeMask - 64) * kCoarseSeconds;
// Above zero, so that a new key is not the first to go.
constexpr int64_t kFirstCount = 5;

}  // namespace

void AccessMeter::set_time(int64_t now_ms) {
  now_seconds_ = now_ms / 1000;
  initial_ = counts_frequency ? from_frequency(kFirstCount) : from_idle_seconds(0);
}

int64_t AccessMeter::idle_seconds(uint16_t access) const {
  if ((access & kCoarseBit) == 0) return (now_seconds_ - access) & kTimeMask;
  return ((now_seconds_ / kCoarseSeconds - access) & kTimeMask) * kCoarseSeconds;
}

uint16_t AccessMeter::from_idle_seconds(int64_t seconds) const {
  if (seconds < kExactForSeconds) return (now_seconds_ - seconds) & kTimeMask;
  return kCoarseBit |
         ((now_seconds_ / kCoarseSeconds - std::min(seconds, kMaxIdleSeconds) / kCoarseSeconds) & kTimeMask);
}

int64_t AccessMeter::frequency(uint16_t access) const {
  const int64_t minutes = (now_seconds_ / 60 - (access >> 8)) & 0xFF;
  return std::max<int64_t>(0, (access & 0xFF) - (decay_minutes == 0 ? 0 : minutes / decay_minutes));
}

uint16_t AccessMeter::from_frequency(int64_t frequency) const { return (now_seconds_ / 60 & 0xFF) << 8 | frequency; }

uint16_t AccessMeter::aged(uint16_t access) const {
  if (!counts_frequency) return from_idle_seconds(idle_seconds(access));
  return frequency(access) == (access & 0xFF) ? access : from_frequency(frequency(access));
}

uint16_t AccessMeter::counted(uint16_t access) {
  const int64_t count = frequency(access);
  const int64_t odds = std::max<int64_t>(0, count - kFirstCount) * log_factor + 1;
  return from_frequency(count < 255 && random_.below(odds) == 0 ? count + 1 : count);
}

}  // namespace redwing
