#pragma once

#include <string>
#include <string_view>

namespace redwing::lua {

// The global that translated code calls: a function that returns its arguments.
inline constexpr const char* kPassResults = "__pass_results";

// Rewrites Lua 5.1 source so that LuaJIT gives it the same meaning. Line numbers stay as they are, and source with a
// syntax error keeps it.
//
//   "\-", "\x41"         An unknown escape stands for its letter. LuaJIT refuses some and has meanings for others.
//   1LL, 1i              Made malformed. LuaJIT would load its FFI for them.
//   function(...) arg    The implicit table of arguments is declared.
//   return redis.call()  Not a tail call, for which LuaJIT would forget the line that an error message must name.
std::string translate_for_luajit(std::string_view source);

}  // namespace redwing::lua
