#include "scripting/lua/stack.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "scripting/lua/vm.h"

namespace redwing::lua {

std::string describe(lua_State* lua, int index) {
  if (lua_isstring(lua, index) != 0) return lua_tostring(lua, index);
  if (lua_isboolean(lua, index)) return lua_toboolean(lua, index) != 0 ? "true" : "false";
  if (lua_isnil(lua, index)) return "nil";
  char text[48];
  std::snprintf(text, sizeof text, "%s: %p", luaL_typename(lua, index), lua_topointer(lua, index));
  return text;
}

void raise(lua_State* lua, std::string_view message) {
  lua_settop(lua, 0);
  luaL_where(lua, 1);
  push(lua, message);
  lua_concat(lua, 2);
  lua_error(lua);
  std::abort();
}

// The bytes are held twice when they become a string.
Buffer::Buffer(lua_State* lua) : lua_(lua), room_(Vm::of(lua).memory_limit() / 2) {}

void Buffer::overflow() const { Vm::of(lua_).abort(lua_, Vm::kOutOfMemory); }

void Buffer::append_integer(uint64_t value, size_t size, bool big_endian) {
  for (size_t i = 0; i < size; ++i) {
    const size_t place = big_endian ? size - 1 - i : i;
    append(place < sizeof value ? static_cast<char>(value >> (8 * place)) : '\0');
  }
}

uint64_t read_integer(std::string_view bytes, bool big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

SortedPairs::SortedPairs(lua_State* lua) : lua_(lua), table_(lua_gettop(lua)) {
  keys_.reserve(8);
  for (lua_pushnil(lua); lua_next(lua, table_) != 0; lua_pop(lua, 1)) {
    const int type = lua_type(lua, -2);
    if (type == LUA_TSTRING) {
      keys_.push_back({true, 0, std::string(to_view(lua, -2))});
    } else if (type == LUA_TNUMBER) {
      keys_.push_back({false, lua_tonumber(lua, -2), {}});
    } else {
      ++other_keys_;
    }
  }
  std::sort(keys_.begin(), keys_.end(), [](const Key& a, const Key& b) {
    if (a.is_string != b.is_string) return b.is_string;
    return a.is_string ? a.text < b.text : a.number < b.number;
  });
}

bool SortedPairs::next() {
  if (position_ == size()) {
    if (other_keys_ != 0) lua_pop(lua_, 1);
    return false;
  }
  if (position_ < keys_.size()) {
    const Key& key = keys_[position_];
    key.is_string ? push(lua_, key.text) : lua_pushnumber(lua_, key.number);
    lua_pushvalue(lua_, -1);
    lua_rawget(lua_, table_);
  } else {
    push_other();
  }
  ++position_;
  return true;
}

// Lua's own cursor stays on the stack between calls, under the pair.
void SortedPairs::push_other() {
  if (position_ == keys_.size()) lua_pushnil(lua_);
  for (; lua_next(lua_, table_) != 0; lua_pop(lua_, 1)) {
    if (lua_isstring(lua_, -2) != 0) continue;
    lua_pushvalue(lua_, -2);
    lua_insert(lua_, -2);
    return;
  }
  // A weak table has lost pairs since they were counted. Nils stand in for the cursor and for the pair.
  lua_settop(lua_, table_ + 3);
}

}  // namespace redwing::lua
