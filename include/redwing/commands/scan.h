#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// The arguments that SCAN, HSCAN, SSCAN and ZSCAN share.
struct ScanOptions {
  size_t count = 10;
  std::optional<Bytes> pattern;
  // SCAN only.
  std::optional<Bytes> type_name;
  // HSCAN only.
  bool no_values = false;

  bool matches(Bytes name) const { return !pattern || glob_matches(*pattern, name); }
};

uint64_t to_cursor(Bytes word);
// `type` is that of the collection, or none for the keyspace.
ScanOptions parse_scan_options(ArgReader args, std::optional<Type> type);

// Completes a reply whose `count` items were written after `mark`.
void close_scan_reply(Reply& reply, size_t mark, uint64_t cursor, size_t count);

}  // namespace redwing
