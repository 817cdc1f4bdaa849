#pragma once

namespace redwing {

class Engine;

void add_string_commands(Engine& engine);

}  // namespace redwing
