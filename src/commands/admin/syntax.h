// A row's `syntax` as the tree of arguments that COMMAND DOCS gives, from which redis-cli makes its hints.
#pragma once

#include <vector>

#include "redwing/base/bytes.h"

namespace redwing {

struct SyntaxNode {
  enum class Form : uint8_t {
    // Something that the user supplies, called `name`.
    value,
    // Nothing but the token.
    token,
    // All the children in order, or one of them.
    block,
    one_of,
  };

  Form form = Form::value;
  Bytes name = {};
  // The keyword that comes first, if any.
  Bytes token = {};
  bool is_optional = false;
  bool repeats = false;
  bool repeats_token = false;
  std::vector<SyntaxNode> children = {};
};

// The nodes refer to `syntax`.
std::vector<SyntaxNode> parse_syntax(Bytes syntax);

}  // namespace redwing
