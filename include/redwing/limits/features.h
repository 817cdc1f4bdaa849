#pragma once

namespace redwing {

class Engine;

// maxmemory, eviction and compaction.
void add_memory_limit(Engine& engine);
// Bounds on what a client may make the server hold, and on how long it may idle.
void add_client_limits(Engine& engine);

}  // namespace redwing
