#pragma once

#include "redwing/engine/engine.h"

namespace redwing {

// Applies a command line, without the program's name: an optional file in Redis's syntax, then `--name value` flags.
// Throws std::runtime_error with one line that says where and what is wrong.
void load_configuration(Engine& engine, Args arguments);

}  // namespace redwing
