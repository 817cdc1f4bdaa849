// LATENCY: a history of pauses, and how long each command usually takes.
#pragma once

#include <deque>

#include "redwing/engine/engine.h"

namespace redwing {

inline constexpr CommandFlags kLatencyFlags = kAdmin | kNoScript | kLoading | kStale;

class SpikeHistory final : public Service {
 public:
  // The worst of one second.
  struct Spike {
    int64_t unix_seconds;
    int64_t duration_ms;
  };
  struct Series {
    // Oldest first, and never empty.
    std::deque<Spike> spikes;
    int64_t worst_ms = 0;
  };

  // Ignores what is below the threshold.
  void record(Bytes event, int64_t unix_seconds, int64_t duration_ms);

  int64_t threshold_ms = 0;
  std::map<std::string, Series, std::less<>> events;
};

// The first adds LATENCY itself.
void add_spike_commands(Engine& engine);
void add_histogram_commands(Engine& engine);

}  // namespace redwing
