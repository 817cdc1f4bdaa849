#pragma once

namespace redwing {

class Engine;

void add_list_commands(Engine& engine);

}  // namespace redwing
