#pragma once

#include <stdexcept>

#include "redwing/base/text.h"

namespace redwing {

// Ends a command. Whatever it had replied is replaced by this error, whose text starts with its code.
class CommandError : public std::exception {
 public:
  explicit CommandError(std::string text) : text_(std::move(text)) {}
  const char* what() const noexcept override { return text_.c_str(); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

[[noreturn]] void fail(Bytes text);
[[noreturn]] void fail(Pieces text);

inline constexpr Bytes kSyntaxError = "ERR syntax error";
inline constexpr Bytes kWrongType = "WRONGTYPE Operation against a key holding the wrong kind of value";
inline constexpr Bytes kNotInteger = "ERR value is not an integer or out of range";
inline constexpr Bytes kNotFloat = "ERR value is not a valid float";
inline constexpr Bytes kNotPositive = "ERR value is out of range, must be positive";
inline constexpr Bytes kNoSuchKey = "ERR no such key";
inline constexpr Bytes kOutOfMemory = "OOM command not allowed when used memory > 'maxmemory'.";

// As much of a user's word as Redis repeats in an error: up to a zero byte, and `limit` bytes at most.
inline Bytes excerpt(Bytes word, size_t limit = Bytes::npos) {
  return word.substr(0, word.find('\0')).substr(0, limit);
}

}  // namespace redwing
