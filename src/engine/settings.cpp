#include "redwing/engine/settings.h"

#include <algorithm>

namespace redwing {
namespace {

int64_t within(int64_t value, int64_t min, int64_t max) {
  if (value < min || value > max)
    throw SettingError(concat({"argument must be between ", min, " and ", max, " inclusive"}));
  return value;
}

}  // namespace

Setting& Settings::add(const SettingText& text, std::function<void(Bytes)> parse, std::function<std::string()> format) {
  Setting& row = *rows_.emplace_back(std::make_unique<Setting>());
  static_cast<SettingText&>(row) = text;
  row.parse = std::move(parse);
  row.format = std::move(format);
  row.parse(text.default_value);
  return row;
}

Setting& Settings::add_bool(const SettingText& text, bool& variable) {
  const auto parse = [&variable](Bytes value) {
    if (!same_word(value, "yes") && !same_word(value, "no")) throw SettingError("argument must be 'yes' or 'no'");
    variable = same_word(value, "yes");
  };
  return add(text, parse, [&variable] { return variable ? "yes" : "no"; });
}

Setting& Settings::add_integer(const SettingText& text, int64_t& variable, int64_t min, int64_t max) {
  const auto parse = [&variable, min, max](Bytes value) {
    const std::optional<int64_t> number = parse_int(value);
    if (!number) throw SettingError("argument couldn't be parsed into an integer");
    variable = within(*number, min, max);
  };
  return add(text, parse, [&variable] { return concat({variable}); });
}

Setting& Settings::add_bytes(const SettingText& text, int64_t& variable, int64_t min, int64_t max) {
  const auto parse = [&variable, min, max](Bytes value) {
    const std::optional<int64_t> bytes = parse_bytes(value);
    if (!bytes) throw SettingError("argument must be a memory value");
    variable = within(*bytes, min, max);
  };
  return add(text, parse, [&variable] { return concat({variable}); });
}

Setting& Settings::add_text(const SettingText& text, std::string& variable) {
  return add(text, [&variable](Bytes value) { variable = value; }, [&variable] { return variable; });
}

Setting* Settings::find(Bytes name) const {
  for (const auto& row : rows_) {
    if (same_word(name, row->name) || (!row->alias.empty() && same_word(name, row->alias))) return row.get();
  }
  return nullptr;
}

size_t Settings::parse_choice(Bytes value, const std::vector<Bytes>& names) {
  std::string choices;
  for (size_t i = 0; i < names.size(); ++i) {
    if (same_word(value, names[i])) return i;
    choices += concat({i == 0 ? "" : ", ", names[i]});
  }
  throw SettingError("argument(s) must be one of the following: " + choices);
}

std::optional<int64_t> Settings::parse_bytes(Bytes value) {
  static constexpr std::pair<Bytes, uint64_t> kUnits[] = {
      {"", 1},          {"b", 1},        {"k", 1000},          {"kb", 1 << 10},
      {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30},
  };
  const size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  const std::optional<uint64_t> number = parse_unsigned(value.substr(0, digits));
  for (const auto& [unit, factor] : kUnits) {
    if (number && same_word(value.substr(digits), unit) && *number <= INT64_MAX / factor) return *number * factor;
  }
  return std::nullopt;
}

}  // namespace redwing
