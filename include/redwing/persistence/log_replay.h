#pragma once

#include "redwing/base/function_ref.h"
#include "redwing/persistence/log_format.h"

namespace redwing {

class Call;
class Engine;
struct Command;

// For a log and a primary's stream alike. The texts name a command and its key, but no value.
// Null if this server lacks the command.
const Command* find_replayable(const Engine& engine, Args words);
std::string describe_command(Args words);
// Empty if the command worked, or if it ran in a script, which may catch the error.
std::string describe_failure(const Call& call);

// Runs the commands of a log file from `offset` on, as far as they are whole. Throws LoadError at one that this server
// lacks, and at one that fails unless it `salvages`. `progress` is called between commands, with the offset.
LogEnd replay_commands(Engine& engine, const std::string& path, Bytes file, size_t offset,
                       FunctionRef<void(size_t)> progress, bool salvages = false);

}  // namespace redwing
