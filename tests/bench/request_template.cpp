#include "request_template.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace redwing::bench {
namespace {

constexpr size_t kPaddedDigits = 12;

// SplitMix64: one-to-one, so different numbers never give the same UUID or binary key.
uint64_t scramble(uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15;
  number = (number ^ (number >> 30)) * 0xbf58476d1ce4e5b9;
  number = (number ^ (number >> 27)) * 0x94d049bb133111eb;
  return number ^ (number >> 31);
}

// Removes and returns the text before the first separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), front.size() + 1));
  return front;
}

size_t index_among(std::string_view name, std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("unknown word in a placeholder: " + std::string(name));
  return found - names.begin();
}

void append_decimal(std::string& out, uint64_t number, size_t least_digits = 0) {
  std::array<char, 20> digits;
  const size_t length = std::to_chars(digits.begin(), digits.end(), number).ptr - digits.begin();
  if (length < least_digits) out.append(least_digits - length, '0');
  out.append(digits.data(), length);
}

void append_bulk(std::string& out, std::string_view word) {
  out += '$';
  append_decimal(out, word.size());
  out.append("\r\n").append(word).append("\r\n");
}

std::array<char, 16> scrambled_bytes(uint64_t number) {
  const std::array<uint64_t, 2> halves = {scramble(number), scramble(~number)};
  std::array<char, 16> bytes;
  std::memcpy(bytes.data(), halves.data(), bytes.size());
  return bytes;
}

void append_uuid(std::string& out, uint64_t number) {
  constexpr std::string_view kHex = "0123456789abcdef";
  const auto bytes = scrambled_bytes(number);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out += '-';
    out += kHex[static_cast<uint8_t>(bytes[i]) >> 4];
    out += kHex[bytes[i] & 15];
  }
}

}  // namespace

RequestTemplate::RequestTemplate(std::string_view text) {
  resp_after_ = "*";
  append_decimal(resp_after_, std::count(text.begin(), text.end(), ' ') + 1);
  resp_after_ += "\r\n";
  if (text.empty() || text.ends_with(' ')) throw std::invalid_argument("a command may not be empty or end in a space");
  while (!text.empty()) {
    VaryingWord word = parse_word(take_until(text, ' '));
    if (word.numbers.empty()) {
      append_bulk(resp_after_, word.text_before);
    } else {
      word.resp_before = std::exchange(resp_after_, {});
      words_.push_back(std::move(word));
    }
  }
}

RequestTemplate::VaryingWord RequestTemplate::parse_word(std::string_view text) {
  VaryingWord word{{}, std::string(take_until(text, '{')), {}};
  while (!text.empty()) {
    std::string_view placeholder = take_until(text, '}');
    const std::string_view source = take_until(placeholder, ':');
    const uint64_t range = std::stoull(std::string(take_until(placeholder, ':')));
    if (range == 0) throw std::invalid_argument("a placeholder's number must be positive");
    if (source != "bytes") {
      word.numbers.push_back({static_cast<Source>(index_among(source, {"random", "cycle", "group", "shared"})),
                              range,
                              static_cast<Format>(index_among(placeholder, {"", "padded", "uuid", "binary"})),
                              {}});
    }
    std::string& literal = word.numbers.empty() ? word.text_before : word.numbers.back().text_after;
    for (uint64_t i = 0; source == "bytes" && i < range; ++i) literal += static_cast<char>('a' + scramble(i) % 26);
    literal += take_until(text, '{');
  }
  return word;
}

void RequestTemplate::append_number(const Number& number, uint64_t& draws) {
  uint64_t value = 0;
  switch (number.source) {
    case Source::kRandom: value = scramble(draws++) % number.range; break;
    case Source::kCycle: value = uses_ % number.range; break;
    case Source::kGroup: value = uses_ / number.range; break;
    case Source::kShared: value = scramble(uses_ + (number.range << 32)) % number.range; break;
  }
  switch (number.format) {
    case Format::kDecimal: append_decimal(word_, value); break;
    case Format::kPadded: append_decimal(word_, value, kPaddedDigits); break;
    case Format::kUuid: append_uuid(word_, value); break;
    case Format::kBinary: word_.append(scrambled_bytes(value).data(), 16); break;
  }
  word_ += number.text_after;
}

void RequestTemplate::append_next(std::string& out, uint64_t& draws) {
  for (const VaryingWord& word : words_) {
    word_ = word.text_before;
    for (const Number& number : word.numbers) append_number(number, draws);
    out += word.resp_before;
    append_bulk(out, word_);
  }
  out += resp_after_;
  ++uses_;
}

}  // namespace redwing::bench
