// What RDB files and DUMP payloads share. The forms of values belong to each type's Kind.
#pragma once

#include <map>

#include "redwing/scripting/scripting.h"
#include "redwing/types/dump_payload.h"
#include "redwing/types/kind.h"

namespace redwing {

inline constexpr Bytes kRdbMagic = "REDIS0011";
static_assert(kRdbVersion == 11);

enum RdbOpcode : uint8_t {
  kRdbKeyModuleData = 0xF3,
  kRdbSlotSizes = 0xF4,
  kRdbFunction = kRdbFunctionLibrary,
  kRdbModuleData = 0xF7,
  kRdbIdleSeconds = 0xF8,
  kRdbFrequency = 0xF9,
  kRdbNote = 0xFA,
  kRdbSizeHint = 0xFB,
  kRdbDeadlineMs = 0xFC,
  kRdbDeadlineSeconds = 0xFD,
  kRdbSelect = 0xFE,
  kRdbEnd = 0xFF,
};

// A file's auxiliary fields, such as repl-id.
using RdbNotes = std::map<std::string, std::string>;

// Valid data that this server cannot hold, as opposed to damage.
class RdbUnsupported : public RdbError {
 public:
  using RdbError::RdbError;
};

inline bool looks_like_rdb(Bytes file) { return file.starts_with("REDIS") || file.starts_with("VALKEY"); }

// Reads the value that follows a type byte and any key.
void read_rdb_value(const Kinds& kinds, uint8_t rdb_type, RdbReader& in, MutableValue& out);

std::string rdb_module_name(uint64_t module_id);

// The payload of DUMP: type, value, version and checksum.
Buffer dump_payload(const Kinds& kinds, const Value& value);

}  // namespace redwing
