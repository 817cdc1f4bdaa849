#include "redwing/base/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace redwing {
namespace {

constexpr Bytes kEscapeLetters = "nrtab";
constexpr Bytes kEscapedBytes = "\n\r\t\a\b";

bool is_space(char c) { return std::isspace(static_cast<uint8_t>(c)) != 0; }

// `rest` starts after a backslash in double quotes, and is not empty.
char take_escape(Bytes& rest) {
  uint8_t code = 0;
  if (rest.size() >= 3 && rest[0] == 'x' && std::from_chars(&rest[1], &rest[1] + 2, code, 16).ptr == &rest[1] + 2) {
    rest.remove_prefix(3);
    return static_cast<char>(code);
  }
  const char letter = rest[0];
  rest.remove_prefix(1);
  const size_t known = kEscapeLetters.find(letter);
  return known == Bytes::npos ? letter : kEscapedBytes[known];
}

// `rest` starts after the opening quote. The closing one must end the word.
bool take_quoted(Bytes& rest, char quote_mark, std::string& word) {
  while (!rest.empty()) {
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c == quote_mark) return rest.empty() || is_space(rest[0]);
    const bool escapes = c == '\\' && !rest.empty() && (quote_mark == '"' || rest[0] == '\'');
    word += escapes ? take_escape(rest) : c;
  }
  return false;
}

}  // namespace

std::string concat(Pieces pieces) {
  std::string text;
  for (const Piece& piece : pieces) text += piece.bytes();
  return text;
}

std::string lower_case(Bytes text) {
  std::string result(text);
  for (char& c : result) c = to_lower(c);
  return result;
}

std::string upper_case(Bytes text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<uint8_t>(c)));
  return result;
}

std::string quote(Bytes text) {
  constexpr Bytes kHex = "0123456789abcdef";
  std::string result = "\"";
  for (const char c : text) {
    const auto code = static_cast<uint8_t>(c);
    if (c == '"' || c == '\\') {
      result += {'\\', c};
    } else if (code >= ' ' && code < 0x7F) {
      result += c;
    } else if (const size_t known = kEscapedBytes.find(c); known != Bytes::npos) {
      result += {'\\', kEscapeLetters[known]};
    } else {
      result += {'\\', 'x', kHex[code >> 4], kHex[code & 0xF]};
    }
  }
  return result += '"';
}

std::optional<std::vector<std::string>> split_words(Bytes line) {
  std::vector<std::string> words;
  while (true) {
    while (!line.empty() && is_space(line[0])) line.remove_prefix(1);
    if (line.empty()) return words;
    const size_t end = std::min(line.find_first_of(" \t\r\n\"'"), line.size());
    std::string& word = words.emplace_back(line.substr(0, end));
    line.remove_prefix(end);
    if (line.empty() || is_space(line[0])) continue;
    const char quote_mark = line[0];
    line.remove_prefix(1);
    if (!take_quoted(line, quote_mark, word)) return std::nullopt;
  }
}

std::vector<Bytes> split(Bytes text, char separator) {
  std::vector<Bytes> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

}  // namespace redwing
