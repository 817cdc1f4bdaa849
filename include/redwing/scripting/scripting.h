// Lua scripts and functions.
#pragma once

#include <vector>

#include "redwing/base/bytes.h"

namespace redwing {

class Engine;

// Adds EVAL, FCALL, SCRIPT, FUNCTION and their settings.
void add_scripting(Engine& engine);

// Function libraries are data: snapshots save and load them as source text, each under this RDB record type.
inline constexpr uint8_t kRdbFunctionLibrary = 0xF5;

// The views last until the libraries change.
std::vector<Bytes> function_library_sources(const Engine& engine);
// Replaces a library of the same name. Throws CommandError, having changed nothing, if the source is not valid.
void load_function_library(Engine& engine, Bytes source);
void clear_function_libraries(Engine& engine);

}  // namespace redwing
