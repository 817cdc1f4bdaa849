// The `redis` table.
#pragma once

#include "scripting/runner.h"

namespace redwing::scripting {

// Pushes a table with the part that needs no client: redis.log and the version.
void push_basic_redis_api(lua_State* lua);

// Makes the whole table a global of the interpreter.
void install_redis_api(lua_State* lua, Runner& runner, ScriptKind kind);

// Raises {err = text}, which names no place in the script.
[[noreturn]] void raise_error(lua_State* lua, Bytes text);

// In lower-case hexadecimal.
std::string sha1_hex(Bytes bytes);

}  // namespace redwing::scripting
