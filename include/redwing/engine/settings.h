// A setting is one row: name, default, help, and the variable that it sets. The config file, the flags, CONFIG and the
// reference all come from the row.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "redwing/base/text.h"

namespace redwing {

// Says what is wrong with a value, in the words that CONFIG SET gives.
class SettingError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Texts that outlive the server.
struct SettingText {
  Bytes name;
  Bytes default_value;
  Bytes help;
};

struct Setting : SettingText {
  // Throws SettingError, having changed nothing.
  std::function<void(Bytes)> parse;
  std::function<std::string()> format;
  // Runs after CONFIG SET has parsed all its values. Throws SettingError to have them put back.
  std::function<void()> apply;

  // An older name.
  Bytes alias;
  // Only at the start.
  bool is_fixed = false;
  // Names a file, so CONFIG SET needs enable-protected-configs.
  bool is_protected = false;
  // Never logged.
  bool is_secret = false;
  // Its value is several words, which the file gives without quotes and parse() gets joined by spaces.
  bool takes_words = false;
  // Lines in one file add up, as `save` does.
  bool accumulates = false;
  // Accepted only because Redis has it.
  bool has_no_effect = false;
  // The file, a flag or CONFIG SET gave it a value.
  bool is_stated = false;
};

class Settings {
 public:
  // Each sets the variable to the default, and returns the row for further details.
  Setting& add(const SettingText& text, std::function<void(Bytes)> parse, std::function<std::string()> format);
  Setting& add_bool(const SettingText& text, bool& variable);
  Setting& add_integer(const SettingText& text, int64_t& variable, int64_t min, int64_t max);
  // With units: 1k is 1000 bytes and 1kb is 1024.
  Setting& add_bytes(const SettingText& text, int64_t& variable, int64_t min = 0, int64_t max = INT64_MAX);
  Setting& add_text(const SettingText& text, std::string& variable);
  // `names` are in the order of the enumeration's values.
  template <class Enum>
  Setting& add_choice(const SettingText& text, Enum& variable, const std::vector<Bytes>& names) {
    return add(
        text, [&variable, names](Bytes value) { variable = static_cast<Enum>(parse_choice(value, names)); },
        [&variable, names] { return std::string(names[static_cast<size_t>(variable)]); });
  }

  // By name or alias, in any case.
  Setting* find(Bytes name) const;
  const std::vector<std::unique_ptr<Setting>>& all() const { return rows_; }

  static size_t parse_choice(Bytes value, const std::vector<Bytes>& names);
  static std::optional<int64_t> parse_bytes(Bytes value);

  // The file that the server started from, as an absolute path, if any.
  std::string file;

 private:
  std::vector<std::unique_ptr<Setting>> rows_;
};

}  // namespace redwing
