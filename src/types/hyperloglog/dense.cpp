#include "types/hyperloglog/dense.h"

#include <algorithm>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "types/hyperloglog/dense.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace redwing::hyperloglog::HWY_NAMESPACE {

// Writes the registers from `first` on, eight at a time.
void write_words(const Registers& registers, size_t first, char* body) {
  body += first / 4 * 3;
  for (size_t i = first; i < kRegisterCount; i += 8, body += 6) {
    auto bits = load<uint64_t>(&registers[i]);
    bits = (bits & 0x003F003F003F003F) | (bits & 0x3F003F003F003F00) >> 2;
    bits = (bits & 0x00000FFF00000FFF) | (bits & 0x0FFF00000FFF0000) >> 4;
    bits = (bits & 0xFFFFFF) | bits >> 32 << 24;
    store<uint32_t>(body, bits);
    store<uint16_t>(body + 4, bits >> 32);
  }
}

#if HWY_TARGET == HWY_SCALAR

// A vector of one lane cannot shuffle bytes.

void write_kernel(const Registers& registers, char* body) { write_words(registers, 0, body); }

void merge_kernel(Registers& registers, const char* body) {
  for (size_t i = 0; i < kRegisterCount; ++i) registers[i] = std::max(registers[i], DenseRegister(i).get(body));
}

std::optional<RegisterSums> sum_kernel(const Registers& registers) {
  size_t zeros = 0;
  uint64_t scaled = 0;
  for (const uint8_t value : registers) {
    if (value > kMaxSummedRegister) return std::nullopt;
    zeros += value == 0 ? 1 : 0;
    scaled += value == 0 ? 0 : uint64_t{1} << (kMaxSummedRegister - value);
  }
  return RegisterSums{zeros, static_cast<double>(scaled) * 0x1p-32};
}

#else

namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::CappedTag<uint8_t, 4 * kHeaderBytes>;

// A vector of registers comes from the last three quarters of a vector of bytes. Each 16-byte block takes its 12
// bytes, each 32-bit lane its 3 of those, and each byte its 6 bits.
void merge_kernel(Registers& registers, const char* body) {
  const ByteTag bytes;
  const hn::Repartition<uint32_t, ByteTag> words;
  const size_t lanes = hn::Lanes(bytes);
  alignas(64) uint32_t sources[kHeaderBytes];
  for (size_t i = 0; i < lanes / 4; ++i) sources[i] = lanes / 16 + i / 4 * 3 + std::min<size_t>(i % 4, 2);
  alignas(16) static constexpr uint8_t kSpread[16] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  const auto to_blocks = hn::SetTableIndices(words, sources);
  const auto to_lanes = hn::LoadDup128(bytes, kSpread);

  const auto* in = reinterpret_cast<const uint8_t*>(body) - lanes / 4;
  for (uint8_t* out = registers.data(); out != registers.end(); out += lanes, in += lanes / 4 * 3) {
    const auto blocks = hn::TableLookupLanes(hn::BitCast(words, hn::LoadU(bytes, in)), to_blocks);
    const auto bits = hn::BitCast(words, hn::TableLookupBytes(hn::BitCast(bytes, blocks), to_lanes));
    auto spread = hn::And(bits, hn::Set(words, 0x3F));
    spread = hn::OrAnd(spread, hn::ShiftLeft<2>(bits), hn::Set(words, 0x3F00));
    spread = hn::OrAnd(spread, hn::ShiftLeft<4>(bits), hn::Set(words, 0x3F0000));
    spread = hn::OrAnd(spread, hn::ShiftLeft<6>(bits), hn::Set(words, 0x3F000000));
    hn::StoreU(hn::Max(hn::BitCast(bytes, spread), hn::LoadU(bytes, out)), bytes, out);
  }
}

// The reverse of that. A store's last quarter is waste, so the last vector would pass the end of the body.
void write_kernel(const Registers& registers, char* body) {
  const ByteTag bytes;
  const hn::Repartition<uint32_t, ByteTag> words;
  const size_t lanes = hn::Lanes(bytes);
  alignas(64) uint32_t sources[kHeaderBytes] = {};
  for (size_t i = 0; i < lanes / 16 * 3; ++i) sources[i] = i / 3 * 4 + i % 3;
  alignas(16) static constexpr uint8_t kGather[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
  const auto from_blocks = hn::SetTableIndices(words, sources);
  const auto from_lanes = hn::LoadDup128(bytes, kGather);

  auto* out = reinterpret_cast<uint8_t*>(body);
  for (size_t i = 0; i < kRegisterCount - lanes; i += lanes, out += lanes / 4 * 3) {
    const auto spread = hn::BitCast(words, hn::LoadU(bytes, &registers[i]));
    auto bits = hn::And(spread, hn::Set(words, 0x3F));
    bits = hn::OrAnd(bits, hn::ShiftRight<2>(spread), hn::Set(words, 0xFC0));
    bits = hn::OrAnd(bits, hn::ShiftRight<4>(spread), hn::Set(words, 0x3F000));
    bits = hn::OrAnd(bits, hn::ShiftRight<6>(spread), hn::Set(words, 0xFC0000));
    const auto blocks = hn::BitCast(words, hn::TableLookupBytes(hn::BitCast(bytes, bits), from_lanes));
    hn::StoreU(hn::BitCast(bytes, hn::TableLookupLanes(blocks, from_blocks)), bytes, out);
  }
  write_words(registers, kRegisterCount - lanes, body);
}

// The sum of 128, 64, ... 1 for each register that holds `first`, `first` + 1, ... `first` + 7.
uint64_t sum_band(const Registers& registers, uint8_t first) {
  const ByteTag bytes;
  const hn::Repartition<uint64_t, ByteTag> sums;
  alignas(16) static constexpr uint8_t kPowers[16] = {128, 64, 32, 16, 8, 4, 2, 1};
  const auto powers = hn::LoadDup128(bytes, kPowers);
  auto total = hn::Zero(sums);
  for (size_t i = 0; i < kRegisterCount; i += hn::Lanes(bytes)) {
    // Values below the band wrap around, and so look up a zero as those above it do.
    const auto place = hn::Min(hn::Sub(hn::LoadU(bytes, &registers[i]), hn::Set(bytes, first)), hn::Set(bytes, 8));
    total = hn::Add(total, hn::SumsOf8(hn::TableLookupBytes(powers, place)));
  }
  return hn::GetLane(hn::SumOfLanes(sums, total));
}

std::optional<RegisterSums> sum_kernel(const Registers& registers) {
  const ByteTag bytes;
  RegisterSums sums;
  auto highest = hn::Zero(bytes);
  for (size_t i = 0; i < kRegisterCount; i += hn::Lanes(bytes)) {
    const auto values = hn::LoadU(bytes, &registers[i]);
    highest = hn::Max(highest, values);
    sums.zeros += hn::CountTrue(bytes, hn::Eq(values, hn::Zero(bytes)));
  }
  double weight = 0x1p-8;
  for (uint8_t below = 0; !hn::AllFalse(bytes, hn::Gt(highest, hn::Set(bytes, below))); below += 8, weight *= 0x1p-8) {
    if (below == kMaxSummedRegister) return std::nullopt;
    sums.inverse_powers += static_cast<double>(sum_band(registers, below + 1)) * weight;
  }
  return sums;
}

#endif

}  // namespace redwing::hyperloglog::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace redwing::hyperloglog {

HWY_EXPORT(merge_kernel);
HWY_EXPORT(write_kernel);
HWY_EXPORT(sum_kernel);

void merge_dense(Registers& registers, const char* body) { HWY_DYNAMIC_DISPATCH(merge_kernel)(registers, body); }

std::optional<RegisterSums> sum_registers(const Registers& registers) {
  return HWY_DYNAMIC_DISPATCH(sum_kernel)(registers);
}

void write_dense(const Registers& registers, char* body) { HWY_DYNAMIC_DISPATCH(write_kernel)(registers, body); }

}  // namespace redwing::hyperloglog
#endif
