// What a script declares about itself, in its first line or when it registers a function.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redwing/base/bytes.h"

namespace redwing::scripting {

struct ScriptFlags {
  // Bit i is called kNames[i].
  static constexpr Bytes kNames[] = {"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"};
  static constexpr unsigned kNoWrites = 1 << 0;
  static constexpr unsigned kAllowOom = 1 << 1;
  static constexpr unsigned kAllowStale = 1 << 2;
  static constexpr unsigned kNoCluster = 1 << 3;
  static constexpr unsigned kAllowCrossSlotKeys = 1 << 4;

  bool has(unsigned any) const { return (bits & any) != 0; }
  // False if there is no such flag.
  bool add(Bytes name);

  unsigned bits = 0;
  // A script without a shebang promises nothing, so it is refused at its first write rather than before it starts.
  bool is_declared = true;
};

// Both parsers throw CommandError. `code` keeps the shebang's line break, so that line numbers are the user's.
struct ScriptSource {
  ScriptFlags flags;
  Bytes code;
};
ScriptSource parse_script(Bytes source);

struct LibrarySource {
  std::string name;
  Bytes code;
};
LibrarySource parse_library(Bytes source);

// The rule for the names of libraries and of functions.
bool is_valid_name(Bytes name);
inline constexpr Bytes kInvalidName =
    "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long";

}  // namespace redwing::scripting
