// The commands with which people look at a server and steer it.
#pragma once

namespace redwing {

class Engine;

// Add this before other features, so that its fields come first in INFO's sections.
void add_info_commands(Engine& engine);
void add_config_commands(Engine& engine);
// COMMAND.
void add_table_commands(Engine& engine);

}  // namespace redwing
