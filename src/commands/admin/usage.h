// What the server holds right now, for INFO and MEMORY.
#pragma once

#include "redwing/engine/engine.h"

namespace redwing {

// Its buffers and its own record.
size_t client_memory(const Client& client);

struct ClientCensus {
  // Those that are not someone's connection: replicas, and the server's own readers of the log.
  size_t uncounted = 0;
  size_t largest_input = 0;
  size_t largest_output = 0;
  size_t normal_bytes = 0;
  size_t replica_bytes = 0;
};

class Usage final : public Service {
 public:
  explicit Usage(Engine& engine) : engine_(engine) {}

  // With very many clients it is up to a tick old, because some libraries send INFO on every new connection.
  const ClientCensus& clients();
  size_t peak_bytes();
  size_t startup_bytes() const { return startup_bytes_; }
  // The key tables, without their entries.
  size_t table_bytes() const;

 private:
  void start() override { startup_bytes_ = memory::used(); }
  void tick() override { is_census_fresh_ = false; }
  void before_replies() override { peak_bytes(); }
  void reset_stats() override { peak_bytes_ = 0; }

  Engine& engine_;
  ClientCensus census_;
  bool is_census_fresh_ = false;
  size_t peak_bytes_ = 0;
  size_t startup_bytes_ = 0;
};

inline double ratio_of(size_t part, size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace redwing
