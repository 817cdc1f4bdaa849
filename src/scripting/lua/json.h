#pragma once

#include "scripting/lua/stack.h"

namespace redwing::lua {

// A metatable with this field set makes its table an array, even when empty.
inline constexpr const char* kJsonArrayMark = "__is_cjson_array";

// The bytes that have a short escape, and the letter of each.
inline constexpr std::string_view kJsonEscaped = "\"\\/\b\f\n\r\t";
inline constexpr std::string_view kJsonEscapeLetters = "\"\\/bfnrt";

// The options of one cjson instance. Switches hold the index of their word in {"off", "on", "null"}.
struct JsonOptions {
  static constexpr int kOff = 0;
  static constexpr int kOn = 1;
  static constexpr int kNull = 2;

  int sparse_as_object = kOff;
  int sparse_ratio = 2;
  int sparse_safe_length = 10;
  int encode_max_depth = 1000;
  int decode_max_depth = 1000;
  int number_precision = 14;
  int keep_buffer = kOn;  // Scripts set it, but it changes no result.
  int encode_invalid_numbers = kOff;
  int decode_invalid_numbers = kOn;
  int mark_arrays = kOff;
};

// Pushes the JSON text of the value on top of the stack.
void encode_json(lua_State* lua, const JsonOptions& options);

// Pushes the value of `text`, which must be followed by a zero byte, as Lua's strings are. `array_metatable` is the
// index of the metatable that marks arrays.
void decode_json(lua_State* lua, std::string_view text, const JsonOptions& options, int array_metatable);

}  // namespace redwing::lua
