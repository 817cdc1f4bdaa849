#include "scripting/lua/sandbox.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "scripting/lua/dialect.h"
#include "scripting/lua/frozen.h"
#include "scripting/lua/libraries.h"
#include "scripting/lua/vm.h"

namespace redwing::lua {
namespace {

// The key of the writable globals in the registry.
char globals_key;

int pass_results(lua_State* lua) { return lua_gettop(lua); }

// Finishes pcall and xpcall, whose first stack slot is free for the status.
int protected_results(lua_State* lua, int status) {
  if (status != 0 && Vm::of(lua).aborted()) lua_error(lua);
  lua_checkstack(lua, 2);
  lua_pushboolean(lua, status == 0 ? 1 : 0);
  lua_replace(lua, 1);
  return lua_gettop(lua);
}

// Scripts that catch a command's error expect its text, not the table that carries it.
int protected_call(lua_State* lua) {
  if (lua_gettop(lua) == 0) lua_pushnil(lua);
  lua_pushnil(lua);
  lua_insert(lua, 1);
  const int status = lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, 0);
  if (status != 0 && lua_istable(lua, 2)) {
    push_raw_field(lua, 2, "err");
    lua_remove(lua, lua_isstring(lua, 3) ? 2 : 3);
  }
  return protected_results(lua, status);
}

// A handler for an error that the hook raised would run with hooks off, out of reach of every bound.
int run_handler_unless_aborted(lua_State* lua) {
  if (Vm::of(lua).aborted()) return 1;
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

int handled_call(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, run_handler_unless_aborted, 1);
  lua_insert(lua, 1);
  return protected_results(lua, lua_pcall(lua, 0, LUA_MULTRET, 1));
}

int load_results(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (compile(lua, source, chunk_name)) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int load_string(lua_State* lua) {
  const std::string_view source = check_view(lua, 1);
  return load_results(lua, source, luaL_optstring(lua, 2, source.data()));
}

int load_pieces(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  const char* chunk_name = luaL_optstring(lua, 2, "=(load)");
  for (Buffer source(lua);; lua_pop(lua, 1)) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (!lua_isnil(lua, -1) && !lua_isstring(lua, -1)) raise(lua, "reader function must return a string");
    if (to_view(lua, -1).empty()) {
      source.push_result();
      return load_results(lua, to_view(lua, -1), chunk_name);
    }
    source.append(to_view(lua, -1));
  }
}

// Coroutines over C functions could nest without running the instructions that call the hook.
int start_coroutine(lua_State* lua) {
  luaL_argcheck(lua, lua_isfunction(lua, 1) && !lua_iscfunction(lua, 1), 1, "Lua function expected");
  return call_wrapped(lua);
}

// The sequence is POSIX's rand48, as in Redis, so a seed gives the same numbers on both.
int random_number(lua_State* lua) {
  const double fraction = static_cast<double>(nrand48(Vm::of(lua).random_state()) % INT32_MAX) / INT32_MAX;
  const int count = lua_gettop(lua);
  if (count > 2) raise(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = count == 2 ? luaL_checkint(lua, 1) : 1;
  const double high = luaL_checkint(lua, count);
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

int seed_random(lua_State* lua) {
  const auto seed = static_cast<uint32_t>(luaL_checkinteger(lua, 1));
  uint16_t* state = Vm::of(lua).random_state();
  state[0] = 0x330E;
  state[1] = static_cast<uint16_t>(seed);
  state[2] = static_cast<uint16_t>(seed >> 16);
  return 0;
}

// Lua 5.1 ignores the base of a logarithm and the separator of a repetition, which LuaJIT would honour.
int natural_log(lua_State* lua) {
  lua_pushnumber(lua, std::log(luaL_checknumber(lua, 1)));
  return 1;
}

int repeat_string(lua_State* lua) {
  lua_settop(lua, std::min(lua_gettop(lua), 2));
  return call_wrapped(lua);
}

int to_hex(lua_State* lua) {
  if (!lua_isnone(lua, 2)) {
    lua_pushnumber(lua, std::clamp(luaL_checknumber(lua, 2), -8.0, 8.0));
    lua_replace(lua, 2);
  }
  return call_wrapped(lua);
}

// LuaJIT prints a number that lies half way between two texts as the larger, and C as the even one: 0.125 is 0.12.
// So the number in `slot` is rounded first.
void round_as_c_does(lua_State* lua, int slot, std::chars_format format, int precision) {
  double number = lua_tonumber(lua, slot);
  char text[512];
  const auto [end, error] = std::to_chars(text, std::end(text), number, format, precision);
  if (error != std::errc()) return;
  std::from_chars(text, end, number);
  lua_pushnumber(lua, number);
  lua_replace(lua, slot);
}

int format_string(lua_State* lua) {
  using enum std::chars_format;
  constexpr size_t kNone = std::string_view::npos;
  const std::string_view layout = check_view(lua, 1);
  int slot = 1;
  for (size_t start = layout.find('%'); start != kNone;) {
    const size_t end = layout.find_first_not_of("-+ #.0123456789", start + 1);
    if (end == kNone) break;
    const char letter = static_cast<char>(layout[end] | 0x20);
    if (letter != '%' && ++slot > lua_gettop(lua)) break;
    if (letter >= 'e' && letter <= 'g' && lua_isnumber(lua, slot) != 0) {
      const size_t dot = layout.substr(0, end).find('.', start);
      int precision = dot == kNone ? 6 : 0;
      if (dot != kNone) std::from_chars(&layout[dot + 1], &layout[end], precision);
      round_as_c_does(lua, slot, letter == 'e' ? scientific : letter == 'f' ? fixed : general, precision);
    }
    start = layout.find('%', end + 1);
  }
  return call_wrapped(lua);
}

// LuaJIT's tostring makes a tail call of __tostring, which can be tostring again: a loop that never meets the hook.
int to_string(lua_State* lua) {
  const int type = lua_type(lua, 1);
  if (type == LUA_TSTRING || type == LUA_TNUMBER) {
    lua_settop(lua, 1);
    const double number = type == LUA_TNUMBER ? lua_tonumber(lua, 1) : 0;
    if (std::abs(number) >= 1e14 || number != std::trunc(number))
      round_as_c_does(lua, 1, std::chars_format::general, 14);
    lua_tostring(lua, 1);
    return 1;
  }
  luaL_checkany(lua, 1);
  if (type == LUA_TTABLE) Vm::of(lua).check_bounds(lua);
  if (luaL_callmeta(lua, 1, "__tostring") == 0) push(lua, describe(lua, 1));
  return 1;
}

// Pushes a new table with the listed fields of the table at `source`.
void push_selection(lua_State* lua, int source, std::initializer_list<const char*> names) {
  lua_newtable(lua);
  for (const char* name : names) {
    lua_getfield(lua, source, name);
    lua_setfield(lua, -2, name);
  }
}

// Pushes a new table with the listed functions of one of LuaJIT's libraries.
void push_library(lua_State* lua, const char* library, std::initializer_list<const char*> names) {
  lua_getglobal(lua, library);
  push_selection(lua, lua_gettop(lua), names);
  lua_remove(lua, -2);
}

void alias(lua_State* lua, const char* name, const char* original) {
  lua_getfield(lua, -1, original);
  lua_setfield(lua, -2, name);
}

void push_base_functions(lua_State* lua) {
  push_selection(lua, LUA_GLOBALSINDEX,
                 {"_VERSION", "assert", "collectgarbage", "error", "gcinfo", "getmetatable", "ipairs", "next",
                  "rawequal", "rawset", "select", "tonumber", "type", "unpack"});
  set_function(lua, "tostring", to_string);
  set_function(lua, "pcall", protected_call);
  set_function(lua, "xpcall", handled_call);
  set_function(lua, "load", load_pieces);
  set_function(lua, "loadstring", load_string);
  set_function(lua, kPassResults, pass_results);
}

void add_standard_libraries(lua_State* lua) {
  push_library(lua, "string",
               {"byte", "char", "dump", "find", "format", "gmatch", "gsub", "len", "lower", "match", "rep", "reverse",
                "sub", "upper"});
  alias(lua, "gfind", "gmatch");
  wrap_builtin(lua, "format", format_string);
  wrap_builtin(lua, "rep", repeat_string);
  lua_setfield(lua, -2, "string");

  push_library(lua, "table", {"concat", "foreach", "foreachi", "getn", "insert", "maxn", "remove", "sort"});
  lua_setfield(lua, -2, "table");

  push_library(lua, "math", {"abs",  "acos",  "asin", "atan",  "atan2", "ceil",  "cos",   "cosh", "deg",
                             "exp",  "floor", "fmod", "frexp", "huge",  "ldexp", "log10", "max",  "min",
                             "modf", "pi",    "pow",  "rad",   "sin",   "sinh",  "sqrt",  "tan",  "tanh"});
  alias(lua, "mod", "fmod");
  set_function(lua, "log", natural_log);
  set_function(lua, "random", random_number);
  set_function(lua, "randomseed", seed_random);
  lua_setfield(lua, -2, "math");

  push_library(lua, "coroutine", {"create", "resume", "running", "status", "wrap", "yield"});
  wrap_builtin(lua, "create", start_coroutine);
  wrap_builtin(lua, "wrap", start_coroutine);
  lua_setfield(lua, -2, "coroutine");

  push_library(lua, "bit",
               {"arshift", "band", "bnot", "bor", "bswap", "bxor", "lshift", "rol", "ror", "rshift", "tobit", "tohex"});
  wrap_builtin(lua, "tohex", to_hex);
  lua_setfield(lua, -2, "bit");

  push_library(lua, "os", {"clock"});
  lua_setfield(lua, -2, "os");
}

// Freezes every library in the table on top of the stack.
void freeze_libraries(lua_State* lua) {
  const int globals = lua_gettop(lua);
  for (lua_pushnil(lua); lua_next(lua, globals) != 0; lua_settop(lua, globals + 1)) {
    if (!lua_istable(lua, -1)) continue;
    freeze(lua);
    lua_setfield(lua, globals, lua_tostring(lua, -2));
  }
}

// Pops a value and makes getmetatable() show only that as the `__index` of the metatable on top of the stack.
void show_index_only(lua_State* lua) {
  lua_newtable(lua);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, "__index");
  freeze(lua);
  lua_setfield(lua, -2, "__metatable");
}

// All strings share one metatable.
void protect_string_metatable(lua_State* lua, int globals) {
  push(lua, "");
  lua_newtable(lua);
  lua_getfield(lua, globals, "string");
  thaw(lua, lua_gettop(lua));
  lua_setfield(lua, -2, "__index");
  lua_getfield(lua, globals, "string");
  show_index_only(lua);
  lua_setmetatable(lua, -2);
  lua_pop(lua, 1);
}

// Makes a frozen view of `globals` the environment of everything that is compiled from now on.
void install_globals(lua_State* lua, int globals) {
  lua_pushlightuserdata(lua, &globals_key);
  lua_pushvalue(lua, globals);
  lua_rawset(lua, LUA_REGISTRYINDEX);

  lua_pushvalue(lua, globals);
  refuse_absent_fields(lua);
  freeze(lua);
  lua_getmetatable(lua, -1);
  luaL_getmetafield(lua, globals, "__index");
  show_index_only(lua);
  lua_pop(lua, 1);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, globals, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);
}

}  // namespace

void open_sandbox(lua_State* lua) {
  for (const lua_CFunction open :
       {luaopen_base, luaopen_string, luaopen_table, luaopen_math, luaopen_bit, luaopen_os}) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
  }
  push_base_functions(lua);
  const int globals = lua_gettop(lua);
  add_standard_libraries(lua);
  push_cjson(lua);
  lua_setfield(lua, globals, "cjson");
  push_cmsgpack(lua);
  lua_setfield(lua, globals, "cmsgpack");
  push_struct(lua);
  lua_setfield(lua, globals, "struct");
  guard_raw_access(lua);
  freeze_libraries(lua);
  protect_string_metatable(lua, globals);
  install_globals(lua, globals);
  lua_pop(lua, 1);
}

void push_globals(lua_State* lua) {
  lua_pushlightuserdata(lua, &globals_key);
  lua_rawget(lua, LUA_REGISTRYINDEX);
}

void push_bare_globals(lua_State* lua) {
  lua_newtable(lua);
  set_function(lua, kPassResults, pass_results);
  refuse_absent_fields(lua);
}

void use_globals(lua_State* lua) {
  lua_getmetatable(lua, LUA_GLOBALSINDEX);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 1);
}

bool compile(lua_State* lua, std::string_view source, const char* chunk_name) {
  const std::string translated = translate_for_luajit(source);
  return luaL_loadbufferx(lua, translated.data(), translated.size(), chunk_name, "t") == 0;
}

}  // namespace redwing::lua
