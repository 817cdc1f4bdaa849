// Strings as rows of bits, with bit 0 the highest of the first byte. See types/string.h: every `value` here is a string
// or absent. Bits past the end read as zero, and writing one grows the string.
#pragma once

#include <optional>
#include <span>

#include "redwing/types/string.h"

namespace redwing::bitmaps {

bool get(const Value& value, uint64_t bit);
// Returns what the bit was.
bool set(MutableValue& value, uint64_t bit, bool on);
// For a value of any type. Call it with stages from 0 up for as long as it returns true.
bool prefetch_bit(const Value& value, uint64_t bit, unsigned stage);

// An unsigned number of 1 to 64 bits, highest bit first.
uint64_t get_field(const Value& value, uint64_t first, unsigned width);
void set_field(MutableValue& value, uint64_t first, unsigned width, uint64_t number);

// These two take the bits in [first, end), which lie within the string.
uint64_t count(const Value& value, uint64_t first, uint64_t end);
std::optional<uint64_t> find(const Value& value, bool wanted, uint64_t first, uint64_t end);

// Which bits a combination of strings has.
enum class Operation : uint8_t {
  all,
  any,
  odd,
  exactly_one,
  // Of a single string.
  complement,
  first_only,
  others_only,
  first_and_others,
};

// As long as the longest of the sources.
OwnedValue combine(Operation operation, std::span<const Value> sources);

}  // namespace redwing::bitmaps
