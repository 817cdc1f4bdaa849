// What the files of CLIENT's subcommands share.
#pragma once

#include "redwing/commands/clients.h"
#include "redwing/commands/core.h"
#include "redwing/engine/engine.h"

namespace redwing {

inline constexpr CommandFlags kClientFlags = kNoScript | kLoading | kStale;

void add_client_list_commands(Engine& engine);
void add_pause_commands(Engine& engine);
void add_tracking_commands(Engine& engine);

inline bool to_switch(Bytes word) { return ArgReader({&word, 1}).next_one<bool>({{"ON", true}, {"OFF", false}}); }

// Null if there is none, or if it is on its way out.
inline Client* find_open_client(const Engine& engine, uint64_t id) {
  Client* client = engine.find_client(id);
  return client != nullptr && client->closing != Client::Closing::now ? client : nullptr;
}

}  // namespace redwing
