#include "redwing/commands/cluster.h"

namespace redwing {
namespace {

// CRC-16/XMODEM, as the cluster specification prescribes.
constexpr std::array<uint16_t, 256> kCrcTable = [] {
  std::array<uint16_t, 256> table = {};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<uint16_t>(crc);
  }
  return table;
}();

}  // namespace

Bytes hash_tag(Bytes key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  return close == Bytes::npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

int slot_of(Bytes key) {
  uint16_t crc = 0;
  for (const char byte : hash_tag(key)) crc = crc << 8 ^ kCrcTable[crc >> 8 ^ static_cast<uint8_t>(byte)];
  return crc % kSlotCount;
}

SharedSlot::SharedSlot(const Call& call) {
  std::vector<KeyArgument> keys;
  // Malformed arguments are left for the handler to refuse.
  if (!call.command.keys_in(call.args, keys)) return;
  for (const KeyArgument& key : keys) add(slot_of(call.args[key.index]));
}

void SharedSlot::add(const SharedSlot& other) {
  if (other.slot_ != kNoKeys) add(other.slot_);
}

}  // namespace redwing
