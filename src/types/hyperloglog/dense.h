// The registers of a dense sketch. `body` is what follows the header, and the vector code reads into that header.
#pragma once

#include "redwing/types/hyperloglog.h"

namespace redwing::hyperloglog {

// A register lies within the two bytes that end with its last bit, so no access passes the end of the body.
class DenseRegister {
 public:
  explicit DenseRegister(size_t index)
      : offset_(static_cast<ptrdiff_t>((index * 6 + 5) / 8) - 1), shift_(index * 6 - offset_ * 8) {}

  const char* address(const char* body) const { return body + offset_; }
  uint8_t get(const char* body) const { return load<uint16_t>(address(body)) >> shift_ & 63; }
  void set(char* body, uint8_t value) const {
    store<uint16_t>(body + offset_, (load<uint16_t>(address(body)) & ~(63U << shift_)) | value << shift_);
  }

 private:
  ptrdiff_t offset_;
  size_t shift_;
};

// What the estimate needs to know of the registers.
struct RegisterSums {
  size_t zeros = 0;
  // Of 2^-register, over the others.
  double inverse_powers = 0;
};

// Up to this value the sum is exact in a double, whatever the order of adding.
inline constexpr uint8_t kMaxSummedRegister = 32;

void merge_dense(Registers& registers, const char* body);
void write_dense(const Registers& registers, char* body);
// Empty if a register is above kMaxSummedRegister, which takes billions of items.
std::optional<RegisterSums> sum_registers(const Registers& registers);

}  // namespace redwing::hyperloglog
