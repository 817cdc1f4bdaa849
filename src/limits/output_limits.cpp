#include "limits/output_limits.h"

#include <algorithm>

#include "redwing/engine/settings.h"

namespace redwing {
namespace {

constexpr std::array<Bytes, 3> kClasses = {"normal", "slave", "pubsub"};

size_t parse_class(Bytes word) {
  const std::string name = same_word(word, "replica") ? "slave" : lower_case(word);
  const size_t index = std::ranges::find(kClasses, name) - kClasses.begin();
  if (index == kClasses.size()) throw SettingError("Invalid client class specified in buffer limit configuration.");
  return index;
}

}  // namespace

void OutputLimits::parse(Bytes text) {
  const std::vector<Bytes> words = split(text, ' ');
  if (words.size() % 4 != 0) throw SettingError("Wrong number of arguments in buffer limit configuration.");
  std::array<Limit, 3> limits = limits_;
  for (size_t i = 0; i < words.size(); i += 4) {
    Limit& limit = limits[parse_class(words[i])];
    limit = {Settings::parse_bytes(words[i + 1]).value_or(-1), Settings::parse_bytes(words[i + 2]).value_or(-1),
             parse_int(words[i + 3]).value_or(-1)};
    if (std::min({limit.hard_bytes, limit.soft_bytes, limit.soft_seconds}) < 0) {
      throw SettingError("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
    }
  }
  limits_ = limits;
}

std::string OutputLimits::format() const {
  std::string text;
  for (size_t i = 0; i < limits_.size(); ++i) {
    const auto& [hard, soft, seconds] = limits_[i];
    text += concat({i == 0 ? "" : " ", kClasses[i], " ", hard, " ", soft, " ", seconds});
  }
  return text;
}

}  // namespace redwing
