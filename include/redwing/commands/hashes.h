#pragma once

namespace redwing {

class Engine;

void add_hash_commands(Engine& engine);

}  // namespace redwing
