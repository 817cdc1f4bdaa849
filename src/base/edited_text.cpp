#include "redwing/base/edited_text.h"

#include <algorithm>

namespace redwing {

Bytes without_byte_order_mark(Bytes text) {
  constexpr Bytes kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::vector<NumberedLine> statements_in(Bytes text) {
  constexpr Bytes kSpaces = " \t\r\v\f";
  text = without_byte_order_mark(text);
  std::vector<NumberedLine> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    Bytes line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = line.substr(0, line.find_last_not_of(kSpaces) + 1);
    if (line.empty()) continue;
    line.remove_prefix(line.find_first_not_of(kSpaces));
    if (line.find('\0') != Bytes::npos) throw LineError(number, "a zero byte; save the file as UTF-8 text");
    // If these were meant to end the lines, one comment would hide the rest of the file.
    if (line.find('\r') != Bytes::npos) {
      throw LineError(number, "a carriage return inside the line; end lines with LF or CRLF");
    }
    if (line[0] != '#') lines.push_back({number, line});
  }
  return lines;
}

}  // namespace redwing
