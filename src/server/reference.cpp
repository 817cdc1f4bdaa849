#include "server/reference.h"

#include <algorithm>
#include <map>

#include "redwing/engine/command_table.h"
#include "redwing/engine/settings.h"

namespace redwing {
namespace {

constexpr Bytes kNotice = "<!-- Written by `make reference`. Change the rows in src/, and not this file. -->\n\n";
constexpr Bytes kAboutCommands =
    "Square brackets are optional, angle brackets group, and dots repeat what precedes them.\n"
    "[Compatibility](compatibility.md) lists what differs from Redis.\n\n";
constexpr Bytes kAboutSettings =
    "Give a setting as a line of the config file, as a flag (`--port 7000`), or with `CONFIG SET`, which\n"
    "refuses those marked *start only*, and those marked *protected* without `enable-protected-configs`.\n\n"
    "| Setting | Default | What it does | Notes |\n|---|---|---|---|\n";
constexpr Bytes kAboutSettingsWithoutEffect =
    "\n## Without effect\n\nThese are accepted so that a Redis config file loads as it is.\n\n";

std::string escaped(Bytes text, Bytes specials) {
  std::string result;
  for (const char c : text) result.append(specials.find(c) == Bytes::npos ? "" : "\\") += c;
  return result;
}

// For the cells of a table.
std::string as_prose(Bytes text) { return escaped(text, "|<*"); }
std::string as_code(Bytes text) { return text.empty() ? "" : concat({"`", escaped(text, "|"), "`"}); }

void add_to_list(std::string& list, Bytes item) { list.append(list.empty() ? "" : ", ").append(item); }

std::string command_row(const Command& command) {
  std::string usage = upper_case(command.name);
  std::replace(usage.begin(), usage.end(), '|', ' ');
  if (!command.syntax.empty()) usage.append(" ").append(command.syntax);
  std::string categories;
  for (const Bytes category : command.acl_categories()) add_to_list(categories, category);
  return concat({"| ", as_code(usage), " | ", as_prose(command.summary), " | ", categories, " |\n"});
}

std::string setting_row(const Setting& setting) {
  std::string notes;
  if (setting.is_fixed) add_to_list(notes, "start only");
  if (setting.is_protected) add_to_list(notes, "protected");
  if (!setting.alias.empty()) add_to_list(notes, "also " + as_code(setting.alias));
  return concat({"| ", as_code(setting.name), " | ", as_code(setting.default_value), " | ", as_prose(setting.help),
                 " | ", notes, " |\n"});
}

}  // namespace

std::string command_reference(const CommandTable& table) {
  std::map<Bytes, std::map<Bytes, const Command*>> groups;
  for (const auto& command : table.all()) {
    if (command->handler != nullptr) groups[command->group.name][command->name] = command.get();
  }
  std::string links;
  std::string tables;
  for (const auto& [group, commands] : groups) {
    add_to_list(links, concat({"[", group, "](#", group, ")"}));
    tables += concat({"\n## ", group, "\n\n| Command | What it does | ACL categories |\n|---|---|---|\n"});
    for (const auto& [name, command] : commands) tables += command_row(*command);
  }
  return concat({"# Commands\n\n", kNotice, kAboutCommands, links, "\n", tables});
}

std::string settings_reference(const Settings& settings) {
  std::map<Bytes, const Setting*> by_name;
  for (const auto& setting : settings.all()) by_name[setting->name] = setting.get();
  std::string rows;
  std::string without_effect;
  for (const auto& [name, setting] : by_name) {
    if (setting->has_no_effect) {
      without_effect += concat({without_effect.empty() ? "" : ",\n", as_code(name)});
    } else {
      rows += setting_row(*setting);
    }
  }
  return concat({"# Settings\n\n", kNotice, kAboutSettings, rows, kAboutSettingsWithoutEffect, without_effect, "\n"});
}

}  // namespace redwing
