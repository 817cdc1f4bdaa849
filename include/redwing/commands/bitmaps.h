#pragma once

namespace redwing {

class Engine;

void add_bitmap_commands(Engine& engine);

}  // namespace redwing
