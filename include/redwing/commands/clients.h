// CLIENT: looking at connections and steering them, pauses, and tracking for client-side caches.
#pragma once

#include <string>

namespace redwing {

class Client;
class Engine;

void add_client_commands(Engine& engine);

// The client's line in CLIENT LIST, without the line break.
std::string describe_client(const Engine& engine, const Client& client);

// Each reason to pause writes, beside CLIENT PAUSE, adds 1, and later -1. Writers wait meanwhile, and no key expires.
void add_write_pause(Engine& engine, int change);

}  // namespace redwing
