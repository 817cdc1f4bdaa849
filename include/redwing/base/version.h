#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

Bytes redwing_version();

// The release whose replies we give. Clients choose features by this number.
inline constexpr Bytes kRedisVersion = "8.8.0";

}  // namespace redwing
