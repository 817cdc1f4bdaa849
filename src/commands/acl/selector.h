#pragma once

#include <map>
#include <stdexcept>

#include "redwing/base/text.h"
#include "redwing/engine/command_table.h"

namespace redwing::acl {

// Says in Redis's words what is wrong with a rule.
class RuleError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr char kBadSyntax[] = "Syntax error";
inline constexpr char kUnknownName[] = "Unknown command or category name in ACL";

// White space or a zero byte would not survive being written to a file and read back.
bool is_one_word(Bytes text);

// Redis's categories, then those of modules.
std::vector<Bytes> category_names(const CommandTable& commands);
// Empty if there is no such category.
std::optional<std::vector<const Command*>> commands_in(const CommandTable& commands, Bytes category);

struct Denial {
  // When selectors refuse for different reasons, the last of these is reported.
  enum class Reason : uint8_t { command, key, channel, password, certificate };

  Reason reason;
  // The argument at fault, for a key or a channel.
  size_t index = 0;

  auto operator<=>(const Denial&) const = default;
};

// A set of commands, with the keys and channels that they may use.
class Selector {
 public:
  Selector(const CommandTable& commands, bool allows_all_channels);

  // Throws RuleError.
  void apply(Bytes rule);

  // `keys` are those of the request.
  std::optional<Denial> check(const Command& command, Args args, std::span<const KeyArgument> keys) const;
  bool allows_command(const Command& command, Args args) const;
  // A subscriber's pattern must be one of the selector's own, letter for letter.
  bool allows_channel(Bytes name, bool is_pattern) const;
  bool may_read_any_key() const;
  bool allows_everything() const;

  // As rules, separated by spaces.
  std::string describe_commands() const;
  std::string describe_keys() const;
  std::string describe_channels() const;
  std::string describe() const;

 private:
  using Rights = uint8_t;
  static constexpr Rights kMayRead = 1;
  static constexpr Rights kMayWrite = 2;

  struct KeyPattern {
    std::string text;
    Rights rights;
  };

  void set_all_commands(bool is_allowed);
  void set_command(const Command& command, bool is_allowed);
  void apply_command_rule(Bytes rule);
  void allow_first_argument(Bytes name);
  void add_key_pattern(Bytes rule);
  void add_channel_pattern(Bytes pattern);
  bool allows_key(Bytes key, KeyFlags flags) const;

  const CommandTable* commands_;
  // By command id.
  std::vector<bool> allowed_;
  // Commands that are allowed only with certain first arguments, as in +select|0.
  std::multimap<size_t, std::string> first_arguments_;
  // The rules that led to the two above, from +@all or -@all on.
  std::vector<std::string> command_rules_;
  std::vector<KeyPattern> keys_;
  std::vector<std::string> channels_;
  bool all_keys_ = false;
  bool all_channels_;
};

}  // namespace redwing::acl
