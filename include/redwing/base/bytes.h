#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace redwing {

// A view of arbitrary bytes. It owns nothing.
using Bytes = std::string_view;

// Reads a little-endian value at any alignment.
template <class T>
T load(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  return value;
}

template <class T>
void store(void* at, T value) {
  std::memcpy(at, &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer
}

// GCC checks every branch below against a small array, although only those for its size can run.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wrestrict"
#endif

// Copies `from` to `out` and returns the end. Most keys and values are short, and a call costs more than their copy.
inline char* copy_bytes(char* out, Bytes from) {
  const char* in = from.data();
  const size_t size = from.size();
  if (size > 32) {
    std::memcpy(out, in, size);
  } else if (size >= 16) {
    std::memcpy(out, in, 16);
    std::memcpy(out + size - 16, in + size - 16, 16);
  } else if (size >= 8) {
    std::memcpy(out, in, 8);
    std::memcpy(out + size - 8, in + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(out, in, 4);
    std::memcpy(out + size - 4, in + size - 4, 4);
  } else if (size > 0) {
    out[0] = in[0];
    out[size / 2] = in[size / 2];
    out[size - 1] = in[size - 1];
  }
  return out + size;
}

// The same as a == b, without a call for short inputs.
inline bool same_bytes(Bytes a, Bytes b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto ends_match = [&]<class Word>(Word) {
    const size_t last = size - sizeof(Word);
    return ((load<Word>(a.data()) ^ load<Word>(b.data())) |
            (load<Word>(a.data() + last) ^ load<Word>(b.data() + last))) == 0;
  };
  if (size > 16) return std::memcmp(a.data(), b.data(), size) == 0;
  if (size >= 8) return ends_match(uint64_t{});
  if (size >= 4) return ends_match(uint32_t{});
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

#pragma GCC diagnostic pop

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

// Equality that ignores the case of ASCII letters.
constexpr bool same_word(Bytes a, Bytes b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

inline constexpr size_t kCacheLineBytes = 64;

// A hint only: any address may be given.
inline void prefetch(const void* at) {
  __builtin_prefetch(at);
  // GCC takes a function that only prefetches for one without effect, and drops the calls to it.
  asm volatile("");
}

inline void prefetch(const void* at, size_t size) {
  const char* first = static_cast<const char*>(at);
  for (size_t offset = 0; offset < size; offset += kCacheLineBytes) prefetch(first + offset);
  if (size > 1) prefetch(first + size - 1);
}

}  // namespace redwing
