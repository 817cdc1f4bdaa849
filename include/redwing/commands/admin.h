// The commands with which people look at a server and steer it.
#pragma once

namespace redwing {

class Call;
class Engine;

// Add this before other features, so that its fields come first in INFO's sections.
void add_info_commands(Engine& engine);
void add_config_commands(Engine& engine);
// COMMAND.
void add_table_commands(Engine& engine);
void add_memory_commands(Engine& engine);
// SLOWLOG and LATENCY.
void add_slow_command_records(Engine& engine);
void add_monitor(Engine& engine);

// A command that runs others is flagged kSkipMonitor and calls this first, so that it is shown before them.
void show_to_monitors(const Call& call);

}  // namespace redwing
