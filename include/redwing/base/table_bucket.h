#pragma once

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "redwing/base/memory.h"

namespace redwing {

// Ten slots in one cache line. A slot is an 8-bit tag (0 when empty) and a 40-bit reference:
//
//   bits 2-39  half the offset of a block in the arena
//   bit 1      the epoch of the last save that took this node
//   bit 0      set if the block only holds the address of the node, which is too large for the arena
struct TableBucket {
  static constexpr unsigned kSlots = 10;
  static constexpr uint32_t kIndirectBit = 1;
  static constexpr uint32_t kEpochBit = 2;

  uint8_t tags[kSlots];
  uint8_t high[kSlots];
  uint32_t low[kSlots];
  // A coarse time that no node's deadline here comes before.
  uint32_t earliest;

  // One bit for each slot whose tag lies in [first, last].
  unsigned match(uint8_t first, uint8_t last) const {
#if defined(__SSE2__)
    const __m128i above = _mm_sub_epi8(load<__m128i>(this), _mm_set1_epi8(static_cast<char>(first)));
    const __m128i excess = _mm_subs_epu8(above, _mm_set1_epi8(static_cast<char>(last - first)));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128())) & ((1U << kSlots) - 1);
#else
    unsigned slots = 0;
    for (unsigned i = 0; i < kSlots; ++i) slots |= unsigned{tags[i] >= first && tags[i] <= last} << i;
    return slots;
#endif
  }

  unsigned match(uint8_t tag) const {
#if defined(__SSE2__)
    const __m128i equal = _mm_cmpeq_epi8(load<__m128i>(this), _mm_set1_epi8(static_cast<char>(tag)));
    return _mm_movemask_epi8(equal) & ((1U << kSlots) - 1);
#else
    constexpr uint64_t kOnes = 0x0101010101010101;
    const auto equal_bytes = [tag](uint64_t word) {
      word ^= kOnes * tag;
      const uint64_t zeros = ~(((word & kOnes * 0x7F) + kOnes * 0x7F) | word) & kOnes * 0x80;
      return static_cast<unsigned>((zeros >> 7) * 0x0102040810204080 >> 56);
    };
    return equal_bytes(load<uint64_t>(tags)) | (equal_bytes(load<uint16_t>(tags + 8)) & 3) << 8;
#endif
  }

  unsigned occupied() const { return match(0) ^ ((1U << kSlots) - 1); }

  uint64_t reference(unsigned slot) const { return uint64_t{high[slot]} << 32 | low[slot]; }

  void set(unsigned slot, uint8_t tag, uint64_t reference) {
    tags[slot] = tag;
    high[slot] = static_cast<uint8_t>(reference >> 32);
    low[slot] = static_cast<uint32_t>(reference);
  }

  static char* block_at(uint64_t reference) { return memory::arena.base + (reference >> 2 << 1); }

  static char* node_at(uint64_t reference) {
    char* block = block_at(reference);
    if ((reference & kIndirectBit) != 0) [[unlikely]]
      return load<char*>(block);
    return block;
  }

  char* node(unsigned slot) const { return node_at(reference(slot)); }
};

static_assert(sizeof(TableBucket) == kCacheLineBytes);

}  // namespace redwing
