// Places as scores. Each axis is cut into 2^26 steps, and a score is the two step numbers with their bits interleaved,
// longitude in the odd bits. So every cell of a coarser grid is one range of scores.
#pragma once

#include <cstdint>
#include <numbers>
#include <string>

namespace redwing {

inline constexpr double kEarthRadiusMetres = 6372797.560856;
inline constexpr double kRadiansPerDegree = std::numbers::pi / 180;
inline constexpr unsigned kGeoBits = 26;

// In degrees.
struct GeoPoint {
  double longitude;
  double latitude;
};

// The degrees from -limit to limit, cut into 2^bits steps.
struct GeoAxis {
  double limit;

  // The limit itself is one step past the last.
  uint32_t step_of(double degrees, unsigned bits) const {
    return static_cast<uint32_t>((degrees + limit) / (2 * limit) * (uint64_t{1} << bits));
  }
  double start_of(double step, unsigned bits) const { return step / (uint64_t{1} << bits) * (2 * limit) - limit; }
};

inline constexpr GeoAxis kLongitudes = {180};
// As far as the Web Mercator map reaches.
inline constexpr GeoAxis kLatitudes = {85.05112878};

struct GeoCell {
  uint32_t column;
  uint32_t row;

  // Any score gives some cell, since ZADD can put any score beside those of places.
  static GeoCell of_score(double score);
  uint64_t interleaved() const;
  // For a cell of the finest grid.
  GeoPoint centre() const;
};

bool is_indexable(GeoPoint point);
// The point must be indexable.
double geo_score(GeoPoint point);
inline GeoPoint geo_point(double score) { return GeoCell::of_score(score).centre(); }

// Eleven characters of the standard geohash, whose latitudes reach the poles.
std::string geohash_text(GeoPoint point);

// Along the surface of a sphere.
double metres_between(GeoPoint from, GeoPoint to);
// The same, for many distances from one point, given the cosine of its latitude.
double metres_between(GeoPoint from, double from_cosine, GeoPoint to);
double metres_between_latitudes(double from, double to);

}  // namespace redwing
