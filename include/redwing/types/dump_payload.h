// The envelope of DUMP and FUNCTION DUMP: RDB records, then a version and a checksum of it all.
#pragma once

#include <optional>

#include "redwing/types/rdb_codec.h"

namespace redwing {

// The newest version that both Redis and Valkey read.
inline constexpr uint16_t kRdbVersion = 11;
inline constexpr uint16_t kNewestRedisRdbVersion = 14;
inline constexpr uint16_t kValkeyRdbVersion = 80;

void seal_dump_payload(RdbWriter& records);

struct DumpPayload {
  Bytes records;
  uint16_t version;
};
// Empty if the version is unknown or the checksum is wrong.
std::optional<DumpPayload> open_dump_payload(Bytes payload);

}  // namespace redwing
