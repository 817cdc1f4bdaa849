#include "commands/admin/config_rewrite.h"

#include <algorithm>
#include <set>

#include "redwing/base/edited_text.h"

namespace redwing {
namespace {

constexpr Bytes kHeading = "# Added by CONFIG REWRITE";

struct Line {
  // Without its '\n'.
  Bytes text;
  // None for a comment.
  std::vector<std::string> words;
};

std::vector<Line> lines_of(Bytes text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    Line& line = lines.emplace_back();
    line.text = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.text.size() + 1, text.size()));
    if (auto words = split_words(line.text); words && !words->empty() && !words->front().starts_with('#')) {
      line.words = std::move(*words);
    }
  }
  return lines;
}

bool is_include(const Line& line) { return !line.words.empty() && same_word(line.words[0], "include"); }

// Anything but the plainest word is quoted, so no value can end its line or start another.
std::string as_word(Bytes value) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && Bytes("\"'\\#").find(c) == Bytes::npos; };
  return !value.empty() && std::all_of(value.begin(), value.end(), is_plain) ? std::string(value) : quote(value);
}

std::string line_for(const Setting& setting, Bytes value) {
  std::vector<Bytes> words = split(value, ' ');
  if (!setting.takes_words || words.empty()) words = {value};
  std::string line(setting.name);
  for (const Bytes word : words) line += " " + as_word(word);
  return line + "\n";
}

bool states(const Line& line, Bytes value) {
  if (line.words.size() != 2) return false;
  const std::optional<int64_t> bytes = Settings::parse_bytes(line.words[1]);
  const bool has_unit = bytes && !parse_unsigned(line.words[1]);
  return line.words[1] == value || (has_unit && bytes == parse_int(value));
}

class Rewriter {
 public:
  explicit Rewriter(const Settings& settings) : settings_(settings) {}

  std::string rewrite(Bytes text, const std::vector<std::string>& user_lines) {
    const std::vector<Line> lines = lines_of(without_byte_order_mark(text));
    includes_left_ = std::count_if(lines.begin(), lines.end(), is_include);
    has_includes_ = includes_left_ > 0;
    for (const Line& line : lines) take(line);
    for (const auto& setting : settings_.all()) {
      // A command such as REPLICAOF can also give a setting its value.
      const bool has_value = setting->is_stated || (setting->default_value.empty() && !setting->format().empty());
      if (has_value && !settled_.contains(setting.get())) append(*setting);
    }
    for (const Bytes line : user_lines) {
      begin_additions();
      for (const Bytes word : split(line, ' ')) out_ += as_word(word) + " ";
      out_.back() = '\n';
    }
    return std::move(out_);
  }

 private:
  void take(const Line& line) {
    includes_left_ -= is_include(line) ? 1 : 0;
    has_heading_ |= line.text.starts_with(kHeading);
    if (!line.words.empty() && same_word(line.words[0], "user")) return;
    const Setting* setting = line.words.empty() || is_include(line) ? nullptr : settings_.find(line.words[0]);
    if (setting == nullptr) return keep(line);
    if (settled_.contains(setting)) return;
    // An included file could undo this line, so the setting is stated again after the last one.
    if (includes_left_ == 0) settled_.insert(setting);
    if (!setting->accumulates && states(line, setting->format())) return keep(line);
    if (includes_left_ == 0 || !setting->accumulates) write(*setting);
  }

  void keep(const Line& line) { out_.append(line.text) += '\n'; }

  void append(const Setting& setting) {
    if (is_needless(setting)) return;
    begin_additions();
    write(setting);
  }

  void begin_additions() {
    if (!has_heading_) out_ += concat({out_.empty() ? "" : "\n", kHeading, "\n"});
    has_heading_ = true;
  }

  void write(const Setting& setting) {
    if (is_needless(setting)) return;
    const std::string value = setting.format();
    if (setting.accumulates && has_includes_ && !value.empty()) out_ += line_for(setting, "");
    out_ += line_for(setting, value);
  }

  bool is_needless(const Setting& setting) const {
    return !has_includes_ && setting.default_value.empty() && setting.format().empty();
  }

  const Settings& settings_;
  std::set<const Setting*> settled_;
  std::string out_;
  ptrdiff_t includes_left_ = 0;
  bool has_includes_ = false;
  bool has_heading_ = false;
};

}  // namespace

std::string rewritten_config(Bytes text, const Settings& settings, const std::vector<std::string>& user_lines) {
  return Rewriter(settings).rewrite(text, user_lines);
}

}  // namespace redwing
