#pragma once

#include "redwing/engine/settings.h"

namespace redwing {

// The text of a config file, changed to give today's settings. Comments, directives that are not settings, and lines
// that are still right stay as they are.
std::string rewritten_config(Bytes text, const Settings& settings, const std::vector<std::string>& user_lines);

}  // namespace redwing
