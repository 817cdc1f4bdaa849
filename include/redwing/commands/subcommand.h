#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// Redis's error for a subcommand with a number of arguments that its row cannot rule out.
[[noreturn]] inline void fail_subcommand_syntax(const Call& call) {
  fail({"ERR unknown subcommand or wrong number of arguments for '", excerpt(call.args[1], 128), "'. Try ",
        upper_case(call.command.parent->name), " HELP."});
}

}  // namespace redwing
