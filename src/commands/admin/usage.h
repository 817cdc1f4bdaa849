// What the server holds right now, for INFO and MEMORY.
#pragma once

#include "redwing/engine/engine.h"

namespace redwing {

// Its buffers and its own record.
size_t client_memory(const Client& client);

struct ClientCensus {
  // Those that are not someone's connection: replicas, and the server's own readers of the log.
  size_t uncounted = 0;
  // Waiting for a pause to end.
  size_t postponed = 0;
  size_t largest_input = 0;
  size_t largest_output = 0;
  size_t normal_bytes = 0;
  size_t replica_bytes = 0;
};

// In bytes. Of the first three, each includes the one before.
struct MemoryFigures {
  size_t used;
  // With the gaps between blocks.
  size_t active;
  // With empty pages.
  size_t held;
  // The whole process.
  size_t resident;
  size_t peak;
  size_t startup;
  // The key tables, without their entries.
  size_t overhead;

  size_t dataset() const { return used - overhead; }
};

class Usage final : public Service {
 public:
  explicit Usage(Engine& engine) : engine_(engine) {}

  // With very many clients it is up to a tick old, because some libraries send INFO on every new connection.
  const ClientCensus& clients();
  MemoryFigures memory_figures();
  int64_t peak_time_ms() const { return peak_time_ms_; }

 private:
  void start() override { startup_bytes_ = memory::used(); }
  void tick() override { is_census_fresh_ = false; }
  void before_replies() override { note_peak(); }
  void reset_stats() override { peak_bytes_ = 0; }
  void note_peak();

  Engine& engine_;
  ClientCensus census_;
  bool is_census_fresh_ = false;
  size_t peak_bytes_ = 0;
  int64_t peak_time_ms_ = 0;
  size_t startup_bytes_ = 0;
};

inline double ratio_of(size_t part, size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace redwing
