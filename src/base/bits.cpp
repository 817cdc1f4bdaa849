#include "redwing/base/bits.h"

#include <algorithm>

// Highway compiles this file once for each instruction set. It leaves out vector popcount unless asked.
#define HWY_WANT_AVX3_DL
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/bits.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace redwing::bits::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::CappedTag<uint64_t, 8>;
using Words = hn::Vec<WordTag>;

HWY_INLINE size_t vector_bytes() { return hn::Lanes(WordTag()) * 8; }
HWY_INLINE Words load_words(const char* at) { return hn::LoadU(WordTag(), reinterpret_cast<const uint64_t*>(at)); }

// Adds `a` and `b` to `sum` in each bit position, and returns the carries.
HWY_INLINE Words add_bits(Words& sum, Words a, Words b) {
  const Words odd = hn::Xor(a, b);
  const Words carry = hn::Or(hn::And(a, b), hn::And(odd, sum));
  sum = hn::Xor(odd, sum);
  return carry;
}

HWY_INLINE Words add_four_vectors(Words& ones, Words& twos, const char* at) {
  const size_t step = vector_bytes();
  const Words first = add_bits(ones, load_words(at), load_words(at + step));
  return add_bits(twos, first, add_bits(ones, load_words(at + 2 * step), load_words(at + 3 * step)));
}

// The counts by lane of `size` bytes, which are whole groups of eight vectors.
HWY_INLINE Words count_vectors(const char* data, size_t size) {
  const size_t step = vector_bytes();
  Words sums = hn::Zero(WordTag());
  if constexpr (HWY_TARGET == HWY_AVX3_DL) {
    const auto count_pair = [&](size_t at) HWY_ATTR {
      return hn::Add(hn::PopulationCount(load_words(data + at)), hn::PopulationCount(load_words(data + at + step)));
    };
    for (size_t at = 0; at < size; at += 4 * step)
      sums = hn::Add(sums, hn::Add(count_pair(at), count_pair(at + 2 * step)));
    return sums;
  }
  // Without an instruction for it, Harley and Seal's tree of adders leaves one population count for eight vectors.
  Words ones = sums;
  Words twos = sums;
  Words fours = sums;
  for (size_t at = 0; at < size; at += 8 * step) {
    const Words first = add_four_vectors(ones, twos, data + at);
    const Words second = add_four_vectors(ones, twos, data + at + 4 * step);
    sums = hn::Add(sums, hn::PopulationCount(add_bits(fours, first, second)));
  }
  sums = hn::Add(hn::Add(sums, sums), hn::PopulationCount(fours));
  sums = hn::Add(hn::Add(sums, sums), hn::PopulationCount(twos));
  return hn::Add(hn::Add(sums, sums), hn::PopulationCount(ones));
}

uint64_t count_bytes(const char* data, size_t size) {
  size_t at = size - size % (8 * vector_bytes());
  uint64_t total = at == 0 ? 0 : hn::GetLane(hn::SumOfLanes(WordTag(), count_vectors(data, at)));
  for (; at + 8 <= size; at += 8) total += hwy::PopCount(load<uint64_t>(data + at));
  for (; at < size; ++at) total += hwy::PopCount(static_cast<uint8_t>(data[at]));
  return total;
}

// The offset of the first byte that holds a wanted bit, or `size`.
size_t skip_bytes(const char* data, size_t size, bool wanted) {
  const uint64_t filler = wanted ? 0 : ~uint64_t{0};
  const Words fillers = hn::Set(WordTag(), filler);
  size_t at = 0;
  while (at + vector_bytes() <= size && hn::AllTrue(WordTag(), hn::Eq(load_words(data + at), fillers))) {
    at += vector_bytes();
  }
  while (at < size && data[at] == static_cast<char>(filler)) ++at;
  return at;
}

HWY_INLINE uint16_t* list_word(uint64_t word, size_t offset, uint16_t* out) {
  for (word = __builtin_bswap64(word); word != 0;) {
    const int bit = __builtin_clzll(word);
    *out++ = static_cast<uint16_t>(offset * 8 + bit);
    word ^= uint64_t{1} << (63 - bit);
  }
  return out;
}

void list_bytes(const char* data, size_t size, bool wanted, uint16_t* out) {
  constexpr size_t kBlockBytes = 64 * 8;
  const uint64_t filler = wanted ? 0 : ~uint64_t{0};
  const Words fillers = hn::Set(WordTag(), filler);
  size_t at = 0;
  // First marks a block's words that are worth a look, with no branch to mispredict.
  for (; at + kBlockBytes <= size; at += kBlockBytes) {
    uint64_t plain_words = 0;
#pragma GCC unroll 8
    for (size_t offset = 0; offset < kBlockBytes; offset += vector_bytes()) {
      uint8_t mask[8];
      hn::StoreMaskBits(WordTag(), hn::Eq(load_words(data + at + offset), fillers), mask);
      plain_words |= uint64_t{mask[0]} << offset / 8;
    }
    for (uint64_t marks = ~plain_words; marks != 0; marks &= marks - 1) {
      const size_t offset = at + 8 * __builtin_ctzll(marks);
      const uint64_t word = load<uint64_t>(data + offset) ^ filler;
      // A lone bit can be counted from the low end, which takes quicker instructions.
      if ((word & (word - 1)) == 0) [[likely]] {
        *out++ = static_cast<uint16_t>(offset * 8 + (__builtin_ctzll(word) ^ 7));
      } else {
        out = list_word(word, offset, out);
      }
    }
  }
  for (; at + 8 <= size; at += 8) out = list_word(load<uint64_t>(data + at) ^ filler, at, out);
  for (; at < size; ++at) out = list_word(static_cast<uint8_t>(data[at] ^ filler), at, out);
}

template <Gate kGate>
HWY_INLINE Words pass(Words a, Words b) {
  if constexpr (kGate == Gate::both) return hn::And(a, b);
  if constexpr (kGate == Gate::either) return hn::Or(a, b);
  if constexpr (kGate == Gate::differ) return hn::Xor(a, b);
  return hn::AndNot(b, a);
}

template <Gate kGate>
void combine_with(const char* a, const char* b, size_t size, char* out) {
  size_t at = 0;
  for (; at + vector_bytes() <= size; at += vector_bytes()) {
    hn::StoreU(pass<kGate>(load_words(a + at), load_words(b + at)), WordTag(), reinterpret_cast<uint64_t*>(out + at));
  }
  for (; at < size; ++at) {
    const Words a_byte = hn::Set(WordTag(), static_cast<uint8_t>(a[at]));
    out[at] = static_cast<char>(hn::GetLane(pass<kGate>(a_byte, hn::Set(WordTag(), static_cast<uint8_t>(b[at])))));
  }
}

void combine_bytes(Gate gate, const char* a, const char* b, size_t size, char* out) {
  switch (gate) {
    case Gate::both: return combine_with<Gate::both>(a, b, size, out);
    case Gate::either: return combine_with<Gate::either>(a, b, size, out);
    case Gate::differ: return combine_with<Gate::differ>(a, b, size, out);
    case Gate::only_first: return combine_with<Gate::only_first>(a, b, size, out);
  }
}

}  // namespace redwing::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace redwing::bits {

HWY_EXPORT(count_bytes);
HWY_EXPORT(skip_bytes);
HWY_EXPORT(list_bytes);
HWY_EXPORT(combine_bytes);

uint64_t count(Bytes bytes) { return HWY_DYNAMIC_DISPATCH(count_bytes)(bytes.data(), bytes.size()); }

uint64_t count(const char* data, uint64_t first, uint64_t end) {
  uint64_t total = 0;
  for (; first < end && first % 8 != 0; ++first) total += test(data, first) ? 1 : 0;
  for (; first < end && end % 8 != 0; --end) total += test(data, end - 1) ? 1 : 0;
  return first < end ? total + count({data + first / 8, (end - first) / 8}) : total;
}

std::optional<uint64_t> find(const char* data, bool wanted, uint64_t first, uint64_t end) {
  for (uint64_t bit = first; bit < end; ++bit) {
    if (bit % 8 == 0) bit += 8 * HWY_DYNAMIC_DISPATCH(skip_bytes)(data + bit / 8, (end - bit) / 8, wanted);
    if (bit < end && test(data, bit) == wanted) return bit;
  }
  return std::nullopt;
}

void list(Bytes bytes, bool wanted, uint16_t* out) {
  HWY_DYNAMIC_DISPATCH(list_bytes)(bytes.data(), bytes.size(), wanted, out);
}

void combine(Gate gate, const char* a, const char* b, size_t size, char* out) {
  HWY_DYNAMIC_DISPATCH(combine_bytes)(gate, a, b, size, out);
}

}  // namespace redwing::bits
#endif
