// What the geo commands share.
#pragma once

#include "redwing/types/geohash.h"
#include "shared.h"

namespace redwing::sorted_set_commands {

inline constexpr CommandGroup kGeoGroup = {"geo", "geo"};

void add_geo_search_commands(Engine& engine);

// Consumes a longitude and a latitude.
GeoPoint next_point(ArgReader& args);
// The length of a unit in metres.
double to_unit(Bytes word);

void write_point(Reply& reply, GeoPoint point);
void write_distance(Reply& reply, double distance);

}  // namespace redwing::sorted_set_commands
