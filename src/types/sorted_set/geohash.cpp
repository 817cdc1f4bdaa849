#include "redwing/types/geohash.h"

#include <algorithm>
#include <cmath>

namespace redwing {
namespace {

// kKeep[i] selects alternate groups of 2^i bits.
constexpr uint64_t kKeep[] = {0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F,
                              0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};

uint64_t to_even_bits(uint64_t bits) {
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & kKeep[i];
  return bits;
}

uint32_t from_even_bits(uint64_t bits) {
  bits &= kKeep[0];
#pragma GCC unroll 5
  for (int i = 0; i < 5; ++i) bits = (bits | bits >> (1 << i)) & kKeep[i + 1];
  return static_cast<uint32_t>(bits);
}

// Out of range, this gives what Redis's conversion does on x86-64.
uint64_t score_bits(double score) {
  if (std::abs(score) < 0x1p63) [[likely]]
    return static_cast<int64_t>(score);
  if (score < 0) return uint64_t{1} << 63;
  return score < 0x1p64 ? static_cast<uint64_t>(score) : 0;
}

double middle_of(GeoAxis axis, uint32_t step) {
  return std::min((axis.start_of(step, kGeoBits) + axis.start_of(step + 1U, kGeoBits)) / 2, axis.limit);
}

uint64_t finest_cell(GeoPoint point, GeoAxis latitudes) {
  return GeoCell{kLongitudes.step_of(point.longitude, kGeoBits), latitudes.step_of(point.latitude, kGeoBits)}
      .interleaved();
}

}  // namespace

GeoCell GeoCell::of_score(double score) {
  const uint64_t bits = score_bits(score);
  return {from_even_bits(bits >> 1), from_even_bits(bits)};
}

uint64_t GeoCell::interleaved() const { return to_even_bits(column) << 1 | to_even_bits(row); }

GeoPoint GeoCell::centre() const { return {middle_of(kLongitudes, column), middle_of(kLatitudes, row)}; }

bool is_indexable(GeoPoint point) {
  return std::abs(point.longitude) <= kLongitudes.limit && std::abs(point.latitude) <= kLatitudes.limit;
}

double geo_score(GeoPoint point) { return static_cast<double>(finest_cell(point, kLatitudes)); }

std::string geohash_text(GeoPoint point) {
  constexpr char kDigits[] = "0123456789bcdefghjkmnpqrstuvwxyz";
  const uint64_t bits = finest_cell(point, {90});
  // Only ten digits are known in full.
  std::string text(11, '0');
  for (unsigned i = 0; i < 10; ++i) text[i] = kDigits[bits >> (2 * kGeoBits - 5 * (i + 1)) & 31];
  return text;
}

double metres_between_latitudes(double from, double to) {
  return kEarthRadiusMetres * std::abs(to * kRadiansPerDegree - from * kRadiansPerDegree);
}

// The haversine formula. STOREDIST shows every bit of the result, so the order of the operations matters.
double metres_between(GeoPoint from, double from_cosine, GeoPoint to) {
  const double across = std::sin((to.longitude * kRadiansPerDegree - from.longitude * kRadiansPerDegree) / 2);
  if (across == 0) return metres_between_latitudes(from.latitude, to.latitude);
  const double up = std::sin((to.latitude * kRadiansPerDegree - from.latitude * kRadiansPerDegree) / 2);
  const double haversine = up * up + from_cosine * std::cos(to.latitude * kRadiansPerDegree) * across * across;
  return 2 * kEarthRadiusMetres * std::asin(std::min(std::sqrt(haversine), 1.0));
}

double metres_between(GeoPoint from, GeoPoint to) {
  return metres_between(from, std::cos(from.latitude * kRadiansPerDegree), to);
}

}  // namespace redwing
