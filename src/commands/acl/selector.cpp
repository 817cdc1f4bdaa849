#include "commands/acl/selector.h"

#include <algorithm>

#include "redwing/commands/acl.h"

namespace redwing::acl {
namespace {

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

void append_word(std::string& text, Bytes word) {
  if (!text.empty() && !word.empty()) text += ' ';
  text += word;
}

// Where the channels of a request end; they start at 1. Leaving a channel needs no right.
size_t end_of_channels(const Command& command, Args args) {
  if (command.name == "publish" || command.name == "spublish") return 2;
  return command.name == "subscribe" || command.name == "ssubscribe" || command.name == "psubscribe" ? args.size() : 1;
}

}  // namespace

bool is_one_word(Bytes text) { return text.find_first_of(Bytes(" \t\n\v\f\r\0", 7)) == Bytes::npos; }

bool is_only_in_redis(Bytes command) {
  static const std::vector<Bytes> names = split(
      "debug hotkeys trimslots cluster|count-failure-reports cluster|migration cluster|saveconfig "
      "cluster|slot-stats cluster|syncslots arcount ardel ardelrange arget argetrange argrep arinfo arinsert "
      "arlastitems arlen armget armset arnext arop arring arscan arseek arset vadd vcard vdim vemb vgetattr vinfo "
      "vismember vlinks vrandmember vrange vrem vsetattr vsim",
      ' ');
  const std::string name = lower_case(command);
  return contains(names, name) || contains(names, name.substr(0, name.find('|')));
}

std::vector<Bytes> category_names(const CommandTable& commands) {
  std::vector<Bytes> names = split(
      "keyspace read write set sortedset list hash string array bitmap hyperloglog geo stream pubsub admin fast slow "
      "blocking dangerous connection transaction scripting",
      ' ');
  for (const auto& command : commands.all()) {
    const Bytes name = command->group.acl_category;
    if (!name.empty() && !contains(names, name)) names.push_back(name);
  }
  return names;
}

std::optional<std::vector<const Command*>> commands_in(const CommandTable& commands, Bytes category) {
  const std::string name = lower_case(category);
  if (!contains(category_names(commands), name)) return std::nullopt;
  std::vector<const Command*> members;
  for (const auto& command : commands.all()) {
    if (contains(command->acl_categories(), name)) members.push_back(command.get());
  }
  return members;
}

Selector::Selector(const CommandTable& commands, bool allows_all_channels)
    : commands_(&commands), all_channels_(allows_all_channels) {
  set_all_commands(false);
}

void Selector::apply(Bytes rule) {
  const auto is = [rule](Bytes word) { return same_word(rule, word); };
  if (!is_one_word(rule)) throw RuleError(kBadSyntax);
  if (is("allkeys") || is("~*") || is("resetkeys")) {
    keys_.clear();
    all_keys_ = !is("resetkeys");
  } else if (is("allchannels") || is("&*") || is("resetchannels")) {
    channels_.clear();
    all_channels_ = !is("resetchannels");
  } else if (is("allcommands") || is("+@all") || is("nocommands") || is("-@all")) {
    set_all_commands(is("allcommands") || is("+@all"));
  } else if (rule.starts_with('~') || rule.starts_with('%')) {
    add_key_pattern(rule);
  } else if (rule.starts_with('&')) {
    add_channel_pattern(rule.substr(1));
  } else if (rule.starts_with('+') || rule.starts_with('-')) {
    apply_command_rule(lower_case(rule));
  } else {
    throw RuleError(kBadSyntax);
  }
}

void Selector::set_all_commands(bool is_allowed) {
  allowed_.assign(commands_->all().size(), is_allowed);
  first_arguments_.clear();
  command_rules_ = {is_allowed ? "+@all" : "-@all"};
}

void Selector::set_command(const Command& command, bool is_allowed) {
  allowed_[command.id] = is_allowed;
  first_arguments_.erase(command.id);
  for (const Command* subcommand : command.subcommands) allowed_[subcommand->id] = is_allowed;
}

void Selector::apply_command_rule(Bytes rule) {
  const bool allows = rule[0] == '+';
  const Bytes name = rule.substr(1);
  if (name.starts_with('@')) {
    const auto members = commands_in(*commands_, name.substr(1));
    if (!members) throw RuleError(kUnknownName);
    for (const Command* command : *members) set_command(*command, allows);
  } else if (const Command* command = commands_->named(name)) {
    set_command(*command, allows);
  } else if (!is_only_in_redis(name)) {
    if (!allows) throw RuleError(kUnknownName);
    allow_first_argument(name);
  }
  std::erase_if(command_rules_, [name](Bytes earlier) {
    earlier.remove_prefix(1);
    return earlier.starts_with(name) && (earlier.size() == name.size() || earlier[name.size()] == '|');
  });
  command_rules_.emplace_back(rule);
}

void Selector::allow_first_argument(Bytes name) {
  const size_t bar = name.rfind('|');
  const Command* command = bar == Bytes::npos ? nullptr : commands_->named(name.substr(0, bar));
  if (command == nullptr) throw RuleError(kUnknownName);
  if (command->parent != nullptr) throw RuleError("Allowing first-arg of a subcommand is not supported");
  if (bar + 1 == name.size()) throw RuleError(kBadSyntax);
  if (!command->subcommands.empty()) throw RuleError(kUnknownName);
  const Bytes args[] = {command->name, name.substr(bar + 1)};
  if (!allows_command(*command, args)) first_arguments_.emplace(command->id, args[1]);
}

void Selector::add_key_pattern(Bytes rule) {
  if (all_keys_) {
    throw RuleError(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. Try "
        "'resetkeys' to start with an empty list of patterns");
  }
  const size_t tilde = std::min(rule.find('~'), rule.size());
  const std::string letters = tilde == 0 ? "rw" : lower_case(rule.substr(1, tilde - 1));
  if (letters != "r" && letters != "w" && letters != "rw" && letters != "wr") throw RuleError(kBadSyntax);
  const Rights rights = letters == "r" ? kMayRead : letters == "w" ? kMayWrite : kMayRead | kMayWrite;
  const Bytes text = rule.substr(std::min(tilde + 1, rule.size()));
  auto same = std::find_if(keys_.begin(), keys_.end(), [text](const KeyPattern& other) { return other.text == text; });
  if (same == keys_.end()) same = keys_.insert(same, {std::string(text), 0});
  same->rights |= rights;
  // It is written as ~*, and must mean the same when that is read back.
  if (text == "*" && same->rights == (kMayRead | kMayWrite)) apply("allkeys");
}

void Selector::add_channel_pattern(Bytes pattern) {
  if (all_channels_) {
    throw RuleError(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. "
        "Try 'resetchannels' to start with an empty list of channels");
  }
  if (!contains(channels_, pattern)) channels_.emplace_back(pattern);
}

std::optional<Denial> Selector::check(const Command& command, Args args, std::span<const KeyArgument> keys) const {
  if (!allows_command(command, args)) return Denial{Denial::Reason::command};
  for (const KeyArgument& key : keys) {
    if (!allows_key(args[key.index], key.flags)) return Denial{Denial::Reason::key, key.index};
  }
  if (!command.has(kPubSub)) return std::nullopt;
  for (size_t i = 1; i < end_of_channels(command, args); ++i) {
    if (!allows_channel(args[i], command.name == "psubscribe")) return Denial{Denial::Reason::channel, i};
  }
  return std::nullopt;
}

bool Selector::allows_command(const Command& command, Args args) const {
  if (allowed_[command.id] || command.has(kNoAuth)) return true;
  const auto [first, end] = first_arguments_.equal_range(command.id);
  return args.size() > 1 && std::any_of(first, end, [&](const auto& word) { return same_word(word.second, args[1]); });
}

bool Selector::allows_key(Bytes key, KeyFlags flags) const {
  if (all_keys_ || (flags & kKeyNotKey) != 0) return true;
  const Rights needed = ((flags & kKeyAccess) != 0 ? kMayRead : 0) |
                        ((flags & (kKeyInsert | kKeyUpdate | kKeyDelete)) != 0 ? kMayWrite : 0);
  return std::any_of(keys_.begin(), keys_.end(), [&](const KeyPattern& pattern) {
    return (pattern.rights & needed) == needed && glob_matches(pattern.text, key);
  });
}

bool Selector::allows_channel(Bytes name, bool is_pattern) const {
  return all_channels_ || std::any_of(channels_.begin(), channels_.end(), [&](Bytes pattern) {
           return is_pattern ? pattern == name : glob_matches(pattern, name);
         });
}

bool Selector::may_read_any_key() const {
  return all_keys_ || std::any_of(keys_.begin(), keys_.end(), [](const KeyPattern& pattern) {
           return pattern.text == "*" && (pattern.rights & kMayRead) != 0;
         });
}

bool Selector::allows_everything() const { return all_keys_ && all_channels_ && !contains(allowed_, false); }

std::string Selector::describe_commands() const {
  std::string text;
  for (const Bytes rule : command_rules_) append_word(text, rule);
  return text;
}

std::string Selector::describe_keys() const {
  std::string text = all_keys_ ? "~*" : "";
  for (const auto& [pattern, rights] : keys_) {
    append_word(text, concat({rights == kMayRead ? "%R~" : rights == kMayWrite ? "%W~" : "~", pattern}));
  }
  return text;
}

std::string Selector::describe_channels() const {
  std::string text = all_channels_ ? "&*" : "";
  for (const std::string& pattern : channels_) append_word(text, "&" + pattern);
  return text;
}

std::string Selector::describe() const {
  std::string text = describe_keys();
  if (!all_channels_) append_word(text, "resetchannels");
  append_word(text, describe_channels());
  append_word(text, describe_commands());
  return text;
}

}  // namespace redwing::acl
