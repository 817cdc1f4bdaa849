// A member of a sorted set with its score. Small sets are a row of these, and large ones have one block for each:
//
//   header  a varint: the member's size times 4, plus n
//   member
//   score   2^n bytes: an integer if n is below 3, otherwise a double
#pragma once

#include <cmath>

#include "redwing/types/packed.h"

namespace redwing {

struct ScoredMember {
  Bytes member;
  double score;

  friend bool operator<(const ScoredMember& a, const ScoredMember& b) {
    return a.score < b.score || (a.score == b.score && a.member < b.member);
  }
};

struct ScoredEntry {
  static Bytes key(const char* entry) {
    const size_t size = read_varint(entry) >> 2;
    return {entry, size};
  }

  static double score(const char* entry) {
    const size_t header = read_varint(entry);
    entry += header >> 2;
    switch (header & 3) {
      case 0: return load<int8_t>(entry);
      case 1: return load<int16_t>(entry);
      case 2: return load<int32_t>(entry);
      default: return load<double>(entry);
    }
  }

  static ScoredMember read(const char* entry) { return {key(entry), score(entry)}; }

  static const char* end(const char* entry) {
    const size_t header = read_varint(entry);
    return entry + (header >> 2) + (size_t{1} << (header & 3));
  }

  static size_t size_for(const ScoredMember& item) {
    return varint_size(item.member.size() << 2) + item.member.size() + (size_t{1} << width_of(item.score));
  }

  static char* write(char* out, const ScoredMember& item) {
    const unsigned width = width_of(item.score);
    out = copy_bytes(write_varint(out, item.member.size() << 2 | width), item.member);
    if (width == 3) {
      store(out, item.score);
    } else {
      const auto whole = static_cast<int32_t>(item.score);
      copy_bytes(out, {reinterpret_cast<const char*>(&whole), size_t{1} << width});
    }
    return out + (size_t{1} << width);
  }

 private:
  static unsigned width_of(double score) {
    if (std::abs(score) > INT32_MAX) return 3;
    const auto whole = static_cast<int32_t>(score);
    // Comparing bits keeps the sign of a zero.
    const double converted = whole;
    if (load<uint64_t>(&converted) != load<uint64_t>(&score)) return 3;
    return unsigned{whole != static_cast<int8_t>(whole)} + unsigned{whole != static_cast<int16_t>(whole)};
  }
};

// A pointer in the 48 bits that addresses use.
class [[gnu::packed]] ShortPointer {
 public:
  ShortPointer() = default;
  ShortPointer(const void* pointer)
      : low_(reinterpret_cast<uintptr_t>(pointer)), high_(reinterpret_cast<uintptr_t>(pointer) >> 32) {}

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(uintptr_t{high_} << 32 | low_);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  uint32_t low_;
  uint16_t high_;
};

// An entry with a copy of its score, so that searches and filters by score need not touch the entry.
struct [[gnu::packed]] ScoredRef {
  double score;
  ShortPointer pointer;

  const char* entry() const { return pointer.as<const char>(); }
  Bytes member() const { return ScoredEntry::key(entry()); }
};

// Neighbouring members, by the rank of the lowest.
struct RankRange {
  size_t first = 0;
  size_t count = 0;
};

}  // namespace redwing
