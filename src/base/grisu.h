#pragma once

#include <cstdint>

namespace redwing {

// digits × 10^scale
struct Decimal {
  uint64_t digits;
  int scale;
};

// Digits that read back as `value`, which must be positive and finite, by Grisu2 (Loitsch, "Printing Floating-Point
// Numbers Quickly and Accurately with Integers", 2010). For about one double in a thousand they are not the shortest or
// nearest, as those of std::to_chars would be, but they are the ones that Redis prints.
Decimal grisu_decimal(double value);

}  // namespace redwing
