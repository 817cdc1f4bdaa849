#pragma once

// Read-only tables, which LuaJIT lacks.
//
// Scripts see a frozen table: an empty proxy whose hidden metatable forwards reads to the contents and refuses writes.
// No script ever gets hold of the contents or of that metatable, so the functions that bypass metatables (rawget,
// rawset, pairs, setmetatable, table.insert) are replaced with ones that know about proxies.

#include "scripting/lua/stack.h"

namespace redwing::lua {

// Replaces the table on top of the stack with a frozen proxy for it.
void freeze(lua_State* lua);

// If the value at the absolute `index` is frozen, puts its contents there instead and returns true.
bool thaw(lua_State* lua, int index);

// Makes reading an absent field of the table on top of the stack an error.
void refuse_absent_fields(lua_State* lua);

// Replaces the functions that bypass metatables in the table of globals on top of the stack.
void guard_raw_access(lua_State* lua);

// Replaces a function in the table on top of the stack with `wrapper`, which ends by returning call_wrapped().
void wrap_builtin(lua_State* lua, const char* name, lua_CFunction wrapper);

// Runs the wrapped function in the wrapper's own frame, so that its errors name the script's line. It must be one that
// LuaJIT implements in C.
inline int call_wrapped(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

}  // namespace redwing::lua
