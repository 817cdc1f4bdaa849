#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <vector>

#include "redwing/base/bytes.h"

namespace redwing {

// A command's name and arguments.
using Args = std::span<const Bytes>;

struct RequestLimits {
  int64_t max_arguments = INT32_MAX;
  int64_t max_bulk_bytes = int64_t{512} << 20;
  // Before authentication, anything large is refused.
  bool small_only = false;
};

// The words of parsed requests, end to end. They view the input, or `unescaped` for inline requests.
struct Words {
  std::vector<Bytes> views;
  std::forward_list<std::vector<std::string>> unescaped;

  void clear() {
    views.clear();
    unescaped.clear();
  }
};

// Parses one connection's requests. It allocates nothing for a declared length, and a request that arrives in pieces
// takes linear time, because the parser remembers how much of it was already checked.
class RequestParser {
 public:
  enum class Status : uint8_t { framed, inline_text, incomplete, malformed };
  struct Result {
    Status status;
    size_t size = 0;
  };

  // Appends the words of the request at the start of `input`; an empty request has none. After `incomplete`, call again
  // with the same bytes and more.
  Result parse(Bytes input, const RequestLimits& limits, Words& words);

  // After `malformed`: the text of the error reply.
  const std::string& error() const { return error_; }

 private:
  Result parse_framed(Bytes input, const RequestLimits& limits, Words& words);
  Result parse_inline(Bytes input, Words& words);
  Result read_length(Bytes rest, char kind, const RequestLimits& limits, int64_t& length);
  Result refuse(Bytes reason);

  size_t checked_bytes_ = 0;
  int64_t missing_words_ = 0;
  std::string error_;
};

}  // namespace redwing
