#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "redwing/base/numbers.h"

namespace redwing {

// Text or a number, as one argument of a message or a journal record.
class Piece {
 public:
  template <std::convertible_to<Bytes> Text>
  Piece(const Text& text) : text_(text) {}
  template <std::signed_integral Number>
  Piece(Number value) : number_(int64_t{value}), is_number_(true) {}
  template <std::unsigned_integral Number>
  Piece(Number value) : number_(uint64_t{value}), is_number_(true) {}
  Piece(double value) : number_(value), is_number_(true) {}

  Bytes bytes() const { return is_number_ ? Bytes(number_) : text_; }

 private:
  Bytes text_;
  NumberText number_;
  bool is_number_ = false;
};

using Pieces = std::initializer_list<Piece>;

std::string concat(Pieces pieces);
std::string lower_case(Bytes text);
std::string upper_case(Bytes text);

// `text` in double quotes, with everything unprintable escaped, so that split_words reads it back.
std::string quote(Bytes text);

// Splits a line as redis-cli does: on white space, with quotes and escapes. Empty if a quote is unbalanced.
std::optional<std::vector<std::string>> split_words(Bytes line);

// The non-empty parts between separators.
std::vector<Bytes> split(Bytes text, char separator);

// Matches *, ?, [a-z], [^x] and \x in time proportional to the product of the lengths at worst.
bool glob_matches(Bytes pattern, Bytes text, bool ignore_case = false);

}  // namespace redwing
