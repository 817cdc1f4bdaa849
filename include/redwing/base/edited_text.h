// Files that people edit and that have one statement a line: the config file and the ACL file.
#pragma once

#include <stdexcept>
#include <vector>

#include "redwing/base/bytes.h"

namespace redwing {

struct NumberedLine {
  // From 1.
  size_t number;
  Bytes text;
};

class LineError : public std::runtime_error {
 public:
  LineError(size_t number, const char* reason) : std::runtime_error(reason), number(number) {}

  size_t number;
};

Bytes without_byte_order_mark(Bytes text);

// The lines that are neither blank nor comments, without the white space around them. Throws LineError.
std::vector<NumberedLine> statements_in(Bytes text);

}  // namespace redwing
