#include "redwing/server/config_file.h"

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "redwing/engine/settings.h"

namespace redwing {
namespace {

class ConfigLoader {
 public:
  explicit ConfigLoader(Settings& settings) : settings_(settings) {}

  void read_file(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error(concat({"cannot open the config file ", path, ": ", std::strerror(errno)}));
    size_t number = 0;
    for (std::string line; std::getline(file, line);) {
      const std::string place = concat({path, ", line ", ++number});
      const size_t first = line.find_first_not_of(" \t\r");
      if (first == std::string::npos || line[first] == '#') continue;
      apply(place, words_of(place, line));
    }
  }

  void read_flags(Args flags) {
    for (size_t i = 0; i < flags.size();) {
      if (!flags[i].starts_with("--")) throw std::runtime_error(concat({"unexpected argument ", quote(flags[i])}));
      // A flag and its value may come as one argument.
      std::vector<std::string> words = words_of("flags", flags[i++].substr(2));
      const std::string place = "--" + (words.empty() ? "" : words[0]);
      for (; i < flags.size() && !flags[i].starts_with("--"); ++i) words.emplace_back(flags[i]);
      apply(place, words);
    }
  }

 private:
  static std::vector<std::string> words_of(const std::string& place, Bytes line) {
    auto words = split_words(line);
    if (!words) throw std::runtime_error(place + ": unbalanced quotes");
    return std::move(*words);
  }

  void apply(const std::string& place, const std::vector<std::string>& words) {
    try {
      Setting* setting = words.empty() ? nullptr : settings_.find(words[0]);
      if (setting == nullptr) throw SettingError(concat({"unknown setting ", quote(words.empty() ? "" : words[0])}));
      if (!setting->takes_words && words.size() != 2) throw SettingError(concat({setting->name, " takes one value"}));
      std::string value;
      for (size_t i = 1; i < words.size(); ++i) value += (i > 1 ? " " : "") + words[i];
      if (setting->accumulates && setting->is_stated && !value.empty() && !setting->format().empty()) {
        value = setting->format() + " " + value;
      }
      setting->parse(value);
      setting->is_stated = true;
    } catch (const SettingError& error) {
      throw std::runtime_error(concat({place, ": ", error.what()}));
    }
  }

  Settings& settings_;
};

}  // namespace

void load_configuration(Engine& engine, Args arguments) {
  ConfigLoader loader(engine.settings());
  if (!arguments.empty() && !arguments[0].starts_with("-")) {
    engine.settings().file = std::filesystem::absolute(arguments[0]);
    loader.read_file(std::string(arguments[0]));
    arguments = arguments.subspan(1);
  }
  loader.read_flags(arguments);
}

}  // namespace redwing
