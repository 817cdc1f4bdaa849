#pragma once

#include <string>

#include "redwing/base/bytes.h"

namespace redwing {

// A fast generator for draws and sampling, not for secrets. The same seed gives the same sequence.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  // Uniform in [0, bound).
  uint64_t below(uint64_t bound) { return static_cast<uint64_t>(static_cast<__uint128_t>(next()) * bound >> 64); }

 private:
  uint64_t state_;
};

// From the system's secure source.
void fill_secure_random(void* out, size_t size);
std::string secure_random_hex(size_t digits);

}  // namespace redwing
