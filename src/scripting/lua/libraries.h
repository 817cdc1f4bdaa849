#pragma once

// The libraries that Redis adds to Lua. Each function pushes a new table of the library's functions.

#include "scripting/lua/stack.h"

namespace redwing::lua {

void push_cjson(lua_State* lua);
void push_cmsgpack(lua_State* lua);
void push_struct(lua_State* lua);

}  // namespace redwing::lua
