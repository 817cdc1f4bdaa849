#include "replication/failover.h"

#include "redwing/base/log.h"
#include "redwing/commands/clients.h"
#include "replication/replication.h"

namespace redwing::replication {

void Failover::begin(Plan plan) {
  plan_ = std::move(plan);
  stage_ = Stage::waiting_for_sync;
  add_write_pause(engine_, 1);
  replication_.ask_for_acks();
  log::notice({"Failover: writes are paused until a replica has caught up"});
}

std::optional<Address> Failover::successor() const {
  for (const Replica* replica : replication_.replicas.all()) {
    const bool is_wanted = !plan_.target || replica->address == plan_.target;
    if (is_wanted && replica->acked_offset >= replication_.history.offset()) return replica->address;
  }
  return std::nullopt;
}

void Failover::advance() {
  if (stage_ != Stage::waiting_for_sync) return;
  engine_.journal.commit();
  const bool is_late = engine_.keyspace.now_ms() >= plan_.deadline_ms;
  if (const std::optional<Address> next = is_late && plan_.is_forced ? plan_.target : successor()) {
    stage_ = Stage::in_progress;
    replication_.become_replica(*next, true);
  } else if (is_late) {
    abort("no replica caught up in time");
  }
}

void Failover::finish() {
  stage_ = Stage::none;
  add_write_pause(engine_, -1);
}

void Failover::abort(Bytes reason) {
  log::warning({"The failover is given up: ", reason});
  replication_.become_primary();
  finish();
}

}  // namespace redwing::replication
