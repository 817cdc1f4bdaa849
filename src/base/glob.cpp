#include <algorithm>

#include "redwing/base/text.h"

namespace redwing {
namespace {

char fold(char c, bool ignore_case) { return ignore_case ? to_lower(c) : c; }

// `at` starts after the opening bracket. A class that is never closed ends with the pattern.
bool take_class(Bytes pattern, size_t& at, char c, bool ignore_case) {
  const bool is_negated = at < pattern.size() && pattern[at] == '^';
  at += is_negated ? 1 : 0;
  bool found = false;
  while (at < pattern.size() && pattern[at] != ']') {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) {
      found |= pattern[at + 1] == c;
      at += 2;
    } else if (at + 2 < pattern.size() && pattern[at + 1] == '-') {
      // Signed on every CPU, so that ranges over high bytes mean the same everywhere.
      const auto code = [&](char letter) { return static_cast<int8_t>(fold(letter, ignore_case)); };
      const auto [low, high] = std::minmax({code(pattern[at]), code(pattern[at + 2])});
      found |= code(c) >= low && code(c) <= high;
      at += 3;
    } else {
      found |= fold(pattern[at++], ignore_case) == fold(c, ignore_case);
    }
  }
  at += at < pattern.size() ? 1 : 0;
  return found != is_negated;
}

// Matches one byte against the element at `at`, and moves past that element.
bool take_element(Bytes pattern, size_t& at, char c, bool ignore_case) {
  char wanted = pattern[at++];
  if (wanted == '?') return true;
  if (wanted == '[') return take_class(pattern, at, c, ignore_case);
  if (wanted == '\\' && at < pattern.size()) wanted = pattern[at++];
  return fold(wanted, ignore_case) == fold(c, ignore_case);
}

}  // namespace

bool glob_matches(Bytes pattern, Bytes text, bool ignore_case) {
  if (text.empty()) return pattern.empty() || pattern == "*";
  // Only the latest star ever needs to take more, which is what keeps this polynomial.
  size_t after_star = Bytes::npos;
  size_t star_end = 0;
  size_t at = 0;
  for (size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_end = i;
      if (at == pattern.size()) return true;
    } else if (at < pattern.size() && take_element(pattern, at, text[i], ignore_case)) {
      ++i;
    } else if (after_star == Bytes::npos) {
      return false;
    } else {
      at = after_star;
      i = ++star_end;
    }
  }
  return pattern.find_first_not_of('*', at) == Bytes::npos;
}

}  // namespace redwing
