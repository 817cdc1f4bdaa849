#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// A command's arguments as MONITOR and the slow log may show them, with "(redacted)" in place of each secret.
std::vector<Bytes> redacted_args(const Call& call);

}  // namespace redwing
