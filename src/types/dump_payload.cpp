#include "redwing/types/dump_payload.h"

#include "redwing/base/checksum.h"

namespace redwing {
namespace {

constexpr size_t kFooterBytes = sizeof(uint16_t) + sizeof(uint64_t);

uint16_t version_of(Bytes payload) { return load<uint16_t>(payload.data() + payload.size() - kFooterBytes); }

}  // namespace

void seal_dump_payload(RdbWriter& records) {
  records.fixed(kRdbVersion);
  records.fixed(crc64(records.buffer().bytes()));
}

std::optional<Bytes> open_dump_payload(Bytes payload) {
  if (payload.size() < kFooterBytes) return std::nullopt;
  if (version_of(payload) > kNewestRedisRdbVersion && !is_from_valkey(payload)) return std::nullopt;
  const Bytes summed = payload.substr(0, payload.size() - sizeof(uint64_t));
  const auto checksum = load<uint64_t>(summed.data() + summed.size());
  if (checksum != 0 && checksum != crc64(summed)) return std::nullopt;
  return payload.substr(0, payload.size() - kFooterBytes);
}

bool is_from_valkey(Bytes payload) { return version_of(payload) == kValkeyRdbVersion; }

}  // namespace redwing
