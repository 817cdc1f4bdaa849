#pragma once

namespace redwing {

class Engine;

void add_stream_commands(Engine& engine);

}  // namespace redwing
