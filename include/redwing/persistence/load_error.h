#pragma once

#include <stdexcept>

#include "redwing/base/text.h"

namespace redwing {

// A file that cannot be loaded. The text names the file and the offset.
class LoadError : public std::runtime_error {
 public:
  enum class Cause : uint8_t {
    // What comes before it can be salvaged.
    damage,
    // A command in a log. All the others can be salvaged.
    failed_command,
    // Such as a type or a command that we lack.
    other,
  };

  LoadError(Cause cause, Bytes path, size_t offset, Bytes reason)
      : std::runtime_error(concat(
            {path, cause == Cause::damage ? " is damaged" : " cannot be loaded", " at offset ", offset, ": ", reason})),
        cause(cause) {}

  Cause cause;
};

}  // namespace redwing
