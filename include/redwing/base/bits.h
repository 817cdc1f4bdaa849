// Bytes as a row of bits, numbered as Redis numbers them: bit 0 is the highest bit of the first byte. The loops over
// many bytes use the widest vectors that the CPU has.
#pragma once

#include <optional>

#include "redwing/base/bytes.h"

namespace redwing::bits {

inline bool test(const char* data, uint64_t bit) { return (data[bit / 8] & 0x80 >> bit % 8) != 0; }
inline void flip(char* data, uint64_t bit) { data[bit / 8] ^= static_cast<char>(0x80 >> bit % 8); }

uint64_t count(Bytes bytes);

// These two take the bits in [first, end).
uint64_t count(const char* data, uint64_t first, uint64_t end);
std::optional<uint64_t> find(const char* data, bool wanted, uint64_t first, uint64_t end);

// Writes the numbers of the bits that equal `wanted`, in order. There must be no more than 65,536 bits.
void list(Bytes bytes, bool wanted, uint16_t* out);

enum class Gate : uint8_t { both, either, differ, only_first };

// `out` may be `a` or `b`.
void combine(Gate gate, const char* a, const char* b, size_t size, char* out);

}  // namespace redwing::bits
