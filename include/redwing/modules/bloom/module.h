#pragma once

#include "redwing/engine/module.h"

namespace redwing::bloom {

// The BF.* commands, their type and the bf-* settings.
extern const Module kModuleDefinition;

}  // namespace redwing::bloom
