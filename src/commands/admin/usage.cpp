#include "commands/admin/usage.h"

#include <algorithm>
#include <utility>

namespace redwing {

size_t client_memory(const Client& client) {
  return sizeof client + client.input.capacity() + client.reply.buffer().capacity() + client.queued_bytes;
}

const ClientCensus& Usage::clients() {
  constexpr size_t kQuickToCount = 1000;
  if (std::exchange(is_census_fresh_, true) && engine_.clients().size() > kQuickToCount) return census_;
  census_ = {};
  for (const auto& [id, client] : engine_.clients()) {
    const bool is_replica = client->role == Client::Role::replica;
    census_.uncounted += is_replica || (client->role == Client::Role::replay && client->link == nullptr) ? 1 : 0;
    census_.largest_input = std::max(census_.largest_input, client->input.size());
    census_.largest_output = std::max(census_.largest_output, client->reply.buffer().size());
    (is_replica ? census_.replica_bytes : census_.normal_bytes) += client_memory(*client);
  }
  return census_;
}

size_t Usage::peak_bytes() { return peak_bytes_ = std::max(peak_bytes_, memory::used()); }

size_t Usage::table_bytes() const {
  size_t bytes = 0;
  for (int i = 0; i < engine_.keyspace.database_count(); ++i) {
    bytes += sizeof(KeyTable) + engine_.keyspace.database(i).keys().memory_usage();
  }
  return std::min(bytes, memory::used());
}

}  // namespace redwing
