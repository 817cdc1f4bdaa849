// MurmurHash2, for the formats that prescribe it. Tables use base/hash.h.
#pragma once

#include "redwing/base/bytes.h"

namespace redwing {

inline constexpr uint64_t kMurmur64Multiplier = 0xC6A4A7935BD1E995;

// Fewer than 8 bytes as a little-endian number.
inline uint64_t load_short(Bytes bytes) {
  const size_t size = bytes.size();
  if (size >= 4) return load<uint32_t>(bytes.data()) | uint64_t{load<uint32_t>(&bytes[size - 4])} << 8 * (size - 4);
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
  return value;
}

// The variant called MurmurHash64A.
inline uint64_t murmur64(Bytes bytes, uint64_t seed) {
  const auto fold = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = seed ^ bytes.size() * kMurmur64Multiplier;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash =
        (hash ^ fold(load<uint64_t>(bytes.data()) * kMurmur64Multiplier) * kMurmur64Multiplier) * kMurmur64Multiplier;
  }
  if (!bytes.empty()) hash = (hash ^ load_short(bytes)) * kMurmur64Multiplier;
  return fold(fold(hash) * kMurmur64Multiplier);
}

inline uint32_t murmur32(Bytes bytes, uint32_t seed) {
  constexpr uint32_t kMultiplier = 0x5BD1E995;
  uint32_t hash = seed ^ bytes.size();
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    const uint32_t word = load<uint32_t>(bytes.data()) * kMultiplier;
    hash = hash * kMultiplier ^ (word ^ word >> 24) * kMultiplier;
  }
  if (!bytes.empty()) hash = (hash ^ load_short(bytes)) * kMultiplier;
  hash = (hash ^ hash >> 13) * kMultiplier;
  return hash ^ hash >> 15;
}

}  // namespace redwing
