// INFO and ROLE. Sentinel and many clients parse both.
#include "redwing/engine/info.h"
#include "replication/replication.h"

namespace redwing::replication {
namespace {

using LinkStage = PrimaryLink::Stage;

constexpr Bytes kFailoverStages[] = {"no-failover", "waiting-for-sync", "failover-in-progress"};

Bytes name_of(LinkStage stage) {
  switch (stage) {
    case LinkStage::connecting: return "connecting";
    case LinkStage::introducing:
    case LinkStage::asking: return "handshake";
    case LinkStage::downloading:
    case LinkStage::loading: return "sync";
    case LinkStage::following: return "connected";
    default: return "connect";
  }
}

Bytes state_of(const Replica& replica) {
  if (replica.lacks_snapshot()) return "wait_bgsave";
  return replica.stage == Replica::Stage::online ? "online" : "send_bulk";
}

int64_t shown_offset(const Replica& replica) { return std::max<int64_t>(replica.acked_offset, 0); }

}  // namespace

void Replication::add_info() {
  engine_.info().add("replication", [this](InfoWriter& info) {
    info.field("role", options.primary ? "slave" : "master");
    if (options.primary) write_link_info(info);
    write_replica_info(info);
    info.field("master_failover_state", kFailoverStages[static_cast<size_t>(failover.stage())]);
    write_history_info(info);
  });
  engine_.info().add("stats", [this](InfoWriter& info) {
    info.field("total_net_repl_input_bytes", link.bytes_in);
    info.field("total_net_repl_output_bytes", replicas.stats.bytes_out);
    info.field("sync_full", replicas.stats.full);
    info.field("sync_partial_ok", replicas.stats.partial);
    info.field("sync_partial_err", replicas.stats.partial_refused);
  });
  engine_.info().add("memory", [this](InfoWriter& info) {
    info.field("mem_replication_backlog", std::min<size_t>(history.memory_usage(), options.backlog_bytes));
    info.field("mem_total_replication_buffers", history.memory_usage());
  });
}

void Replication::write_link_info(InfoWriter& info) const {
  const bool is_up = link.stage() == LinkStage::following;
  const bool is_syncing = link.stage() == LinkStage::downloading || link.stage() == LinkStage::loading;
  info.field("master_host", options.primary->host);
  info.field("master_port", options.primary->port);
  info.field("master_link_status", is_up ? "up" : "down");
  if (!link.error().empty()) info.field("master_link_error", link.error());
  info.field("master_last_io_seconds_ago", is_up ? link.silent_seconds() : -1);
  info.field("master_sync_in_progress", is_syncing ? 1 : 0);
  info.field("slave_read_repl_offset", history.offset());
  info.field("slave_repl_offset", history.offset());
  if (const std::optional<Download>& download = link.download()) {
    info.field("master_sync_total_bytes", download->total_bytes());
    info.field("master_sync_read_bytes", download->bytes_read());
    info.field("master_sync_last_io_seconds_ago", link.silent_seconds());
  }
  if (!is_up) info.field("master_link_down_since_seconds", link.seconds_down());
  // Sentinel must not promote a replica that is known to lack writes.
  info.field("slave_priority", link.stage() == LinkStage::stopped ? 0 : options.priority);
  info.field("slave_read_only", int{options.is_read_only});
  info.field("replica_announced", int{options.is_announced});
}

void Replication::write_replica_info(InfoWriter& info) const {
  info.field("connected_slaves", replicas.all().size());
  if (demands_replicas()) info.field("min_slaves_good_slaves", replicas.count_in_touch());
  size_t index = 0;
  for (const Replica* replica : replicas.all()) {
    info.field(concat({"slave", index++}),
               concat({"ip=", replica->address.host, ",port=", replica->address.port, ",state=", state_of(*replica),
                       ",offset=", shown_offset(*replica), ",lag=", replica->silent_seconds()}));
  }
}

// The protocol counts the stream's bytes from 1.
void Replication::write_history_info(InfoWriter& info) const {
  info.field("master_replid", history.id());
  info.field("master_replid2", history.previous_id());
  info.field("master_repl_offset", history.offset());
  info.field("second_repl_offset", history.previous_end() < 0 ? -1 : history.previous_end() + 1);
  info.field("repl_backlog_active", int{history.is_kept()});
  info.field("repl_backlog_size", options.backlog_bytes);
  info.field("repl_backlog_first_byte_offset", history.is_kept() ? history.first_offset() + 1 : 0);
  info.field("repl_backlog_histlen", history.offset() - history.first_offset());
}

void Replication::write_role(Reply& reply) const {
  if (options.primary) {
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(options.primary->host);
    reply.integer(options.primary->port);
    reply.bulk(name_of(link.stage()));
    return reply.integer(link.stage() == LinkStage::following ? history.offset() : -1);
  }
  reply.array(3);
  reply.bulk("master");
  reply.integer(history.offset());
  const size_t mark = reply.mark();
  size_t count = 0;
  for (const Replica* replica : replicas.all()) {
    if (replica->stage != Replica::Stage::online) continue;
    ++count;
    reply.array(3);
    reply.bulk(replica->address.host);
    reply.bulk_integer(replica->address.port);
    reply.bulk_integer(shown_offset(*replica));
  }
  reply.close_array(mark, count);
}

}  // namespace redwing::replication
