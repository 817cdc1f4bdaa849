#include "redwing/base/clock.h"

#include <ctime>

namespace redwing {
namespace {

int64_t read_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class SystemClock final : public Clock {
 public:
  int64_t unix_us() override { return read_ns(CLOCK_REALTIME) / 1000; }
};

// The shortest of a few readings, so that being preempted in the middle of one does no harm.
struct Reading {
  Reading() {
    for (uint64_t tries = 0, best = UINT64_MAX; tries < 5; ++tries) {
      const uint64_t before = read_ticks();
      const int64_t now_ns = read_ns(CLOCK_MONOTONIC);
      if (const uint64_t gap = read_ticks() - before; gap < best) {
        best = gap;
        ticks = before;
        ns = now_ns;
      }
    }
  }

  uint64_t ticks = 0;
  int64_t ns = 0;
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

int64_t steady_us() { return read_ns(CLOCK_MONOTONIC) / 1000; }

double ticks_per_us() {
  static const double rate = [] {
    const Reading start;
    Reading end;
    while (end.ns - start.ns < 200'000) end = Reading();
    return static_cast<double>(end.ticks - start.ticks) * 1000 / static_cast<double>(end.ns - start.ns);
  }();
  return rate;
}

}  // namespace redwing
