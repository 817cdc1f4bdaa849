#include "grisu.h"

#include <array>
#include <bit>

namespace redwing {
namespace {

// fraction × 2^exponent
struct Binary {
  uint64_t fraction;
  int exponent;
};

constexpr int kLowestPower = -348;
constexpr int kPowerStep = 8;

// Every eighth power of ten, rounded to 64 bits. They are worked out with 96, which is enough to round rightly.
constexpr std::array<Binary, 87> kPowers = [] {
  std::array<Binary, 87> powers{};
  for (const int direction : {-1, 1}) {
    __uint128_t fraction = __uint128_t{1} << 95;
    int exponent = -95;
    for (int power = 0; power >= kLowestPower && power < -kLowestPower; power += direction) {
      if ((power - kLowestPower) % kPowerStep == 0) {
        powers[(power - kLowestPower) / kPowerStep] = {static_cast<uint64_t>(((fraction >> 31) + 1) >> 1),
                                                       exponent + 32};
      }
      fraction = direction > 0 ? (fraction << 4) * 10 : (fraction << 4) / 10;
      for (exponent -= 4; fraction >> 96 != 0; ++exponent) fraction >>= 1;
    }
  }
  return powers;
}();

uint64_t multiply(uint64_t a, uint64_t b) { return (static_cast<__uint128_t>(a) * b + (uint64_t{1} << 63)) >> 64; }

// Digits are cut from the top of the interval that reads back right. `rest` is what was cut off and `unit` is the worth
// of the last digit. This lowers them while that stays in the interval and comes nearer to the value.
uint64_t nearest(uint64_t digits, uint64_t rest, uint64_t unit, uint64_t width, uint64_t to_value) {
  for (; rest < to_value && width - rest >= unit; rest += unit, --digits) {
    if (rest + unit >= to_value && to_value - rest <= rest + unit - to_value) break;
  }
  return digits;
}

// The fewest digits in (top - width, top], all three being fixed-point numbers with `point` binary places.
Decimal cut_digits(uint64_t top, uint64_t width, uint64_t to_value, int point) {
  const uint64_t one = uint64_t{1} << point;
  Decimal result{top >> point, 0};
  uint64_t rest = top & (one - 1);
  uint64_t unit = one;
  if (rest <= width) {
    for (; result.digits >= 10 && result.digits % 10 * unit + rest <= width; unit *= 10, ++result.scale) {
      rest += result.digits % 10 * unit;
      result.digits /= 10;
    }
  } else {
    for (; rest >= width; rest &= one - 1, --result.scale) {
      rest *= 10;
      width *= 10;
      to_value *= 10;
      result.digits = result.digits * 10 + (rest >> point);
    }
  }
  result.digits = nearest(result.digits, rest, unit, width, to_value);
  return result;
}

}  // namespace

Decimal grisu_decimal(double value) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  constexpr int kBias = 1075;
  constexpr int kMostPlaces = 60;
  const auto bits = std::bit_cast<uint64_t>(value);
  const Binary exact = bits < kHiddenBit ? Binary{bits, 1 - kBias}
                                         : Binary{bits % kHiddenBit + kHiddenBit, static_cast<int>(bits >> 52) - kBias};
  const int shift = std::countl_zero(exact.fraction);
  const uint64_t middle = exact.fraction << shift;
  const uint64_t half_step = uint64_t{1} << (shift - 1);
  // Below a power of two, doubles lie twice as close.
  const uint64_t half_step_down = exact.fraction == kHiddenBit ? half_step / 2 : half_step;

  // The lowest power that leaves room to multiply the fraction by ten. The guess is never too high.
  const int exponent = exact.exponent - shift + 64;
  const auto places = [&](int index) { return -(exponent + kPowers[index].exponent); };
  int index = (-exponent * 30103 / 100000 - kLowestPower) / kPowerStep;
  while (places(index) > kMostPlaces) ++index;

  const uint64_t power = kPowers[index].fraction;
  const uint64_t top = multiply(middle + half_step, power) - 1;
  const uint64_t bottom = multiply(middle - half_step_down, power) + 1;
  Decimal result = cut_digits(top, top - bottom, top - multiply(middle, power), places(index));
  result.scale -= kLowestPower + index * kPowerStep;
  return result;
}

}  // namespace redwing
