#pragma once

namespace redwing {

class Engine;

void add_sort_commands(Engine& engine);

}  // namespace redwing
