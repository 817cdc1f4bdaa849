#pragma once

namespace redwing {

class Engine;

// The sorted-set type with its commands, and the geo commands, which keep places in sorted sets.
void add_sorted_set_commands(Engine& engine);
void add_geo_commands(Engine& engine);

}  // namespace redwing
