#include "redwing/types/dump_payload.h"

#include "redwing/base/checksum.h"

namespace redwing {

void seal_dump_payload(RdbWriter& records) {
  records.fixed(kRdbVersion);
  records.fixed(crc64(records.buffer().bytes()));
}

std::optional<DumpPayload> open_dump_payload(Bytes payload) {
  constexpr size_t kFooterBytes = sizeof(uint16_t) + sizeof(uint64_t);
  if (payload.size() < kFooterBytes) return std::nullopt;
  const Bytes records = payload.substr(0, payload.size() - kFooterBytes);
  const Bytes summed = payload.substr(0, payload.size() - sizeof(uint64_t));
  const auto version = load<uint16_t>(records.end());
  const auto checksum = load<uint64_t>(summed.end());
  if (version > kNewestRedisRdbVersion && version != kValkeyRdbVersion) return std::nullopt;
  // Zero means that the writer did not sum.
  if (checksum != 0 && checksum != crc64(summed)) return std::nullopt;
  return DumpPayload{records, version};
}

}  // namespace redwing
