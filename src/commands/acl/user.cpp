#include "commands/acl/user.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

namespace redwing::acl {
namespace {

constexpr Bytes kHexDigits = "0123456789abcdef";
constexpr size_t kHashDigits = 2 * SHA256_DIGEST_LENGTH;

}  // namespace

std::string hash_password(Bytes password) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(), digest);
  std::string text;
  for (const unsigned char byte : digest) text += {kHexDigits[byte >> 4], kHexDigits[byte & 0xF]};
  return text;
}

std::vector<std::string> join_selectors(Args words, bool error_may_quote) {
  std::vector<std::string> rules;
  for (size_t i = 0; i < words.size(); ++i) {
    const Bytes first = words[i];
    std::string& rule = rules.emplace_back(first);
    while (first.starts_with('(') && !rule.ends_with(')')) {
      if (++i == words.size()) {
        throw RuleError(concat(
            {"Unmatched parenthesis in acl selector", error_may_quote ? concat({" starting at '", first, "'."}) : ""}));
      }
      rule += concat({" ", words[i]});
    }
  }
  return rules;
}

User::User(const CommandTable& commands, bool opens_channels)
    : commands_(&commands), selectors_{Selector(commands, opens_channels)} {}

void User::apply(Bytes rule, bool opens_channels) {
  if (rule.empty()) return;
  const auto is = [rule](Bytes word) { return same_word(rule, word); };
  if (is("on") || is("off")) {
    is_enabled_ = is("on");
  } else if (is("sanitize-payload") || is("skip-sanitize-payload")) {
    skips_payload_check_ = !is("sanitize-payload");
  } else if (is("nopass") || is("resetpass")) {
    hashes_.clear();
    needs_password_ = is("resetpass");
  } else if (is("reset")) {
    *this = User(*commands_, opens_channels);
  } else if (is("clearselectors")) {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (Bytes("><#!").find(rule[0]) != Bytes::npos) {
    change_password(rule);
  } else if (rule.starts_with('(') && rule.ends_with(')')) {
    add_selector(rule.substr(1, rule.size() - 2), opens_channels);
  } else {
    selectors_.front().apply(rule);
  }
}

void User::set_only_password(Bytes password) {
  hashes_.clear();
  needs_password_ = !password.empty();
  if (needs_password_) hashes_.push_back(hash_password(password));
}

void User::change_password(Bytes rule) {
  const bool is_hashed = rule[0] == '#' || rule[0] == '!';
  const std::string hash = is_hashed ? std::string(rule.substr(1)) : hash_password(rule.substr(1));
  if (hash.size() != kHashDigits || hash.find_first_not_of(kHexDigits) != Bytes::npos) {
    throw RuleError(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters");
  }
  if (rule[0] == '>' || rule[0] == '#') {
    if (std::find(hashes_.begin(), hashes_.end(), hash) == hashes_.end()) hashes_.push_back(hash);
    needs_password_ = true;
  } else if (std::erase(hashes_, hash) == 0) {
    throw RuleError("The password you are trying to remove from the user does not exist");
  }
}

void User::add_selector(Bytes rules, bool opens_channels) {
  Selector selector(*commands_, opens_channels);
  for (const Bytes rule : split(rules, ' ')) {
    // Read back from a file, it would end the selector, and what follows would be the user's own rights.
    if (rule.ends_with(')')) throw RuleError(kBadSyntax);
    selector.apply(rule);
  }
  selectors_.push_back(std::move(selector));
}

bool User::accepts(Bytes password_hash) const {
  bool matches = !needs_password_;
  for (const Bytes hash : hashes_) matches |= CRYPTO_memcmp(hash.data(), password_hash.data(), kHashDigits) == 0;
  return matches && is_enabled_;
}

std::optional<Denial> User::check(const Command& command, Args args) const {
  // Kept, so that a check does not allocate. If the keys are malformed, the handler will say so.
  thread_local std::vector<KeyArgument> keys;
  keys.clear();
  command.keys_in(args, keys);
  Denial most_telling = {Denial::Reason::command};
  for (const Selector& selector : selectors_) {
    const std::optional<Denial> denial = selector.check(command, args, keys);
    if (!denial) return std::nullopt;
    most_telling = std::max(most_telling, *denial);
  }
  return most_telling;
}

bool User::allows_channel(Bytes name, bool is_pattern) const {
  return std::any_of(selectors_.begin(), selectors_.end(),
                     [&](const Selector& selector) { return selector.allows_channel(name, is_pattern); });
}

bool User::may_read_any_key(const Command& command, Args args) const {
  std::vector<KeyArgument> keys;
  command.keys_in(args, keys);
  return std::any_of(selectors_.begin(), selectors_.end(), [&](const Selector& selector) {
    return selector.may_read_any_key() && !selector.check(command, args, keys);
  });
}

std::vector<Bytes> User::flags() const {
  std::vector<Bytes> names = {is_enabled_ ? "on" : "off"};
  if (!needs_password_) names.emplace_back("nopass");
  names.emplace_back(skips_payload_check_ ? "skip-sanitize-payload" : "sanitize-payload");
  return names;
}

std::string User::describe() const {
  std::string text;
  for (const Bytes flag : flags()) text += concat({flag, " "});
  for (const Bytes hash : hashes_) text += concat({"#", hash, " "});
  text += selectors_.front().describe();
  for (const Selector& selector : std::span(selectors_).subspan(1)) text += concat({" (", selector.describe(), ")"});
  return text;
}

}  // namespace redwing::acl
