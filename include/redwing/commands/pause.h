#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// Lets the calls that `is_harmless` accepts go on while writes are paused, although their command may write.
void exempt_from_write_pause(Engine& engine, bool (*is_harmless)(const Call&));

}  // namespace redwing
