#include "commands/acl/user_file.h"

#include <algorithm>

namespace redwing::acl {
namespace {

constexpr Bytes kByteOrderMark = "\xEF\xBB\xBF";

void add_line(Users& users, const CommandTable& commands, std::string line, bool opens_channels) {
  std::replace_if(line.begin(), line.end(), [](char c) { return c == '\t' || c == '\r'; }, ' ');
  const std::vector<Bytes> words = split(line, ' ');
  if (words.empty() || words[0].starts_with('#')) return;
  if (words.size() < 2 || !same_word(words[0], "user")) {
    throw RuleError("should start with user keyword followed by the username");
  }
  check_user_name(words[1]);
  if (!users.emplace(words[1], parse_user(commands, Args(words).subspan(2), opens_channels)).second) {
    throw RuleError(concat({"Duplicate user '", words[1], "' found"}));
  }
}

}  // namespace

void check_user_name(Bytes name) {
  if (name.empty()) throw RuleError("Usernames can't be empty");
  if (!is_one_word(name)) throw RuleError("Usernames can't contain spaces or null characters");
}

User parse_user(const CommandTable& commands, Args rules, bool opens_channels) {
  User user(commands, opens_channels);
  size_t number = 0;
  for (const std::string& rule : join_selectors(rules, false)) {
    ++number;
    try {
      user.apply(rule, opens_channels);
    } catch (const RuleError& error) {
      // Any other rule may be a password, or a piece of one.
      const bool names_command = rule.starts_with('+') || rule.starts_with('-');
      throw RuleError(names_command ? concat({"Error in applying operation '", rule, "': ", error.what()})
                                    : concat({"Error in rule ", number, ": ", error.what()}));
    }
  }
  return user;
}

Users parse_user_file(const CommandTable& commands, Bytes path, Bytes text, bool opens_channels) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Users users;
  std::string errors;
  for (size_t number = 1; !text.empty(); ++number) {
    const Bytes line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    try {
      add_line(users, commands, std::string(line), opens_channels);
    } catch (const RuleError& error) {
      errors += concat({errors.empty() ? "" : " ", path, ":", number, ": ", error.what(), "."});
    }
  }
  if (!errors.empty()) throw RuleError(errors);
  return users;
}

std::string user_line(Bytes name, const User& user) { return concat({"user ", name, " ", user.describe()}); }

}  // namespace redwing::acl
