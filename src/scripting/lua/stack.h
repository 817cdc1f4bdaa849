#pragma once

// Helpers for C functions that Lua calls. LuaJIT raises errors by unwinding the C++ stack, so destructors run, and no
// function that may raise one can be noexcept.

#include <cstddef>
#include <cstdint>
#include <lua.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace redwing::lua {

// The string or number at `index` as bytes, which live as long as the value. Empty for other types.
inline std::string_view to_view(lua_State* lua, int index) {
  size_t size = 0;
  const char* data = lua_tolstring(lua, index, &size);
  return {data, size};
}

inline std::string_view check_view(lua_State* lua, int index) {
  size_t size = 0;
  const char* data = luaL_checklstring(lua, index, &size);
  return {data, size};
}

inline void push(lua_State* lua, std::string_view text) { lua_pushlstring(lua, text.data(), text.size()); }

// Sets a field of the table on top of the stack.
inline void set_function(lua_State* lua, const char* name, lua_CFunction function) {
  lua_pushcfunction(lua, function);
  lua_setfield(lua, -2, name);
}

inline void set_string(lua_State* lua, const char* name, std::string_view text) {
  push(lua, text);
  lua_setfield(lua, -2, name);
}

// Pushes a field of the table at the absolute `index`, ignoring metatables, and returns its type.
inline int push_raw_field(lua_State* lua, int index, std::string_view name) {
  push(lua, name);
  lua_rawget(lua, index);
  return lua_type(lua, -1);
}

// Drops the fraction. Whatever does not fit gives the lowest integer, as it does in Redis on x86.
inline int64_t to_integer(double number) {
  return number >= -0x1p63 && number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN;
}

inline constexpr std::string_view kHexDigits = "0123456789abcdef";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// What tostring gives for a value without __tostring, up to any zero byte.
std::string describe(lua_State* lua, int index);

// Raises `message`, prefixed with the place in the script that made the call.
[[noreturn]] void raise(lua_State* lua, std::string_view message);

// Bytes on their way to becoming a Lua string. They count against the script's memory limit, because a small table that
// refers to its parts many times can encode to any size.
class Buffer {
 public:
  explicit Buffer(lua_State* lua);

  void append(std::string_view bytes) {
    if (bytes_.size() + bytes.size() > room_) overflow();
    bytes_.append(bytes);
  }
  void append(char byte) {
    if (bytes_.size() >= room_) overflow();
    bytes_.push_back(byte);
  }
  // Appends the low `size` bytes of `value`, with zeros for those past the eighth.
  void append_integer(uint64_t value, size_t size, bool big_endian);
  size_t size() const { return bytes_.size(); }
  void push_result() const { push(lua_, bytes_); }

 private:
  [[noreturn]] void overflow() const;

  lua_State* lua_;
  size_t room_;
  std::string bytes_;
};

// The inverse of Buffer::append_integer.
uint64_t read_integer(std::string_view bytes, bool big_endian);

// Reads the low `size` bytes of `value` as a signed number.
inline int64_t extend_sign(uint64_t value, size_t size) {
  const size_t unused_bits = size == 0 || size >= 8 ? 0 : 64 - 8 * size;
  return static_cast<int64_t>(value << unused_bits) >> unused_bits;
}

// Walks a table in the order of its keys: numbers, then strings, then the rest. LuaJIT's own order differs from one run
// to the next, and scripts compare encoded tables, for example as members of a set. The table must not change
// meanwhile.
class SortedPairs {
 public:
  // Takes the table on top of the stack, which needs three free slots.
  explicit SortedPairs(lua_State* lua);

  size_t size() const { return keys_.size() + other_keys_; }
  // Pushes the next key and its value, both for the caller to pop. Pushes nothing and returns false at the end.
  bool next();

 private:
  struct Key {
    bool is_string;
    double number;
    std::string text;  // A copy, because the collector may clear a weak table during the walk.
  };

  void push_other();

  lua_State* lua_;
  int table_;
  std::vector<Key> keys_;
  size_t other_keys_ = 0;
  size_t position_ = 0;
};

}  // namespace redwing::lua
