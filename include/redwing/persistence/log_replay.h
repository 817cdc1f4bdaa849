#pragma once

#include "redwing/base/function_ref.h"
#include "redwing/persistence/log_format.h"

namespace redwing {

class Engine;

// Runs the commands of a log file from `offset` on, as far as they are whole. Throws LoadError at one that this server
// lacks. `progress` is called between commands, with the offset.
LogEnd replay_commands(Engine& engine, const std::string& path, Bytes file, size_t offset,
                       FunctionRef<void(size_t)> progress);

}  // namespace redwing
