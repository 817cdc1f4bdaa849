#pragma once

namespace redwing {

class Engine;

// Both ends of Redis's replication protocol, with their commands and settings. It needs add_persistence first.
void add_replication(Engine& engine);

}  // namespace redwing
