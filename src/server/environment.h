#pragma once

#include "redwing/engine/settings.h"

namespace redwing {

// Applies REDWING_PASSWORD, REDWING_PASSWORD_FILE and REDWING_ALLOW_EMPTY_PASSWORD, which keep a password out of the
// process list. An empty variable counts as unset. Throws std::runtime_error for one that cannot be followed.
void apply_environment(Settings& settings);

}  // namespace redwing
