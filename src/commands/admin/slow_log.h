// The latest commands that took longer than `slowlog-log-slower-than`.
#pragma once

#include <deque>

#include "redwing/engine/engine.h"

namespace redwing {

class SpikeHistory;

// It is the engine's one observer of slow commands, so it also passes them on to LATENCY's history.
class SlowLog final : public Service, private CommandObserver {
 public:
  struct Record {
    uint64_t id;
    int64_t unix_seconds;
    int64_t duration_us;
    std::vector<std::string> words;
    std::string client_address;
    std::string client_name;
  };

  // Of all that was ever logged.
  struct Totals {
    void add(int64_t duration_us);

    uint64_t count = 0;
    double sum_ms = 0;
    double max_ms = 0;
  };

  SlowLog(Engine& engine, SpikeHistory& spikes);

  Totals totals_of(const Command& command) const {
    return command.id < totals_by_command_.size() ? totals_by_command_[command.id] : Totals{};
  }

  // Newest first.
  std::deque<Record> records;

 private:
  void start() override { observe(); }
  void reset_stats() override;
  void command_ran(const Call& call, uint64_t ticks) override;

  void observe();
  std::vector<std::string> shortened(Args words) const;

  Engine& engine_;
  SpikeHistory& spikes_;
  int64_t threshold_us_ = 0;
  int64_t max_records_ = 0;
  int64_t max_words_ = 0;
  int64_t max_word_bytes_ = 0;
  uint64_t next_id_ = 0;
  Totals totals_;
  std::vector<Totals> totals_by_command_;
};

}  // namespace redwing
