#pragma once

namespace redwing {

class Engine;

// Adds everything that makes an engine Redwing, short of sockets.
void add_features(Engine& engine);

}  // namespace redwing
