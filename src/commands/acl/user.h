#pragma once

#include "commands/acl/selector.h"

namespace redwing::acl {

// SHA-256, in hexadecimal.
std::string hash_password(Bytes password);

// Joins the words of each selector, which may come apart as "(+get" and "~a)". Throws RuleError.
std::vector<std::string> join_selectors(Args words, bool error_may_quote);

class User {
 public:
  // Switched off, and with no rights. `opens_channels` is whether its selectors start with all channels.
  User(const CommandTable& commands, bool opens_channels);

  // Throws RuleError, and may then have made part of the change.
  void apply(Bytes rule, bool opens_channels);
  // As `requirepass` does: empty means that none is needed.
  void set_only_password(Bytes password);

  bool is_enabled() const { return is_enabled_; }
  bool needs_password() const { return needs_password_; }
  // Takes the same time wherever a hash differs.
  bool accepts(Bytes password_hash) const;

  // One selector must allow the whole request.
  std::optional<Denial> check(const Command& command, Args args) const;
  bool allows_channel(Bytes name, bool is_pattern) const;
  bool may_read_any_key(const Command& command, Args args) const;
  bool is_unrestricted() const { return selectors_.front().allows_everything(); }

  std::vector<Bytes> flags() const;
  const std::vector<std::string>& password_hashes() const { return hashes_; }
  // The first is the user's own rules; the others were given in parentheses.
  const std::vector<Selector>& selectors() const { return selectors_; }
  // Rules that make the same user out of a new one.
  std::string describe() const;

 private:
  void change_password(Bytes rule);
  void add_selector(Bytes rules, bool opens_channels);

  const CommandTable* commands_;
  std::vector<std::string> hashes_;
  std::vector<Selector> selectors_;
  bool is_enabled_ = false;
  bool needs_password_ = true;
  // Only reported: every payload is checked in full.
  bool skips_payload_check_ = false;
};

}  // namespace redwing::acl
