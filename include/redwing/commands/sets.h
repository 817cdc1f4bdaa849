#pragma once

namespace redwing {

class Engine;

void add_set_commands(Engine& engine);

}  // namespace redwing
