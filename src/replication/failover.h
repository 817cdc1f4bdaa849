#pragma once

#include "redwing/base/clock.h"
#include "replication/options.h"

namespace redwing {
class Engine;
}

namespace redwing::replication {

class Replication;

// FAILOVER: writes are paused until a replica has them all, and then that replica and this primary change places.
class Failover {
 public:
  enum class Stage : uint8_t { none, waiting_for_sync, in_progress };

  struct Plan {
    // Without one, the first replica to catch up.
    std::optional<Address> target;
    int64_t deadline_ms = kNever;
    // At the deadline, go ahead instead of giving up.
    bool is_forced = false;
  };

  Failover(Engine& engine, Replication& replication) : engine_(engine), replication_(replication) {}

  Stage stage() const { return stage_; }
  bool is_under_way() const { return stage_ != Stage::none; }

  void begin(Plan plan);
  // Takes the next step if it can. Not during a command.
  void advance();
  void finish();
  void abort(Bytes reason);

 private:
  std::optional<Address> successor() const;

  Engine& engine_;
  Replication& replication_;
  Stage stage_ = Stage::none;
  Plan plan_;
};

}  // namespace redwing::replication
