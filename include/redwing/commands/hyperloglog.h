#pragma once

namespace redwing {

class Engine;

void add_hyperloglog_commands(Engine& engine);

}  // namespace redwing
