#pragma once

#include "commands/acl/denial_log.h"
#include "commands/acl/user_file.h"

namespace redwing::acl {

// The users, and which of them each client is. A client has the authentication gate only while it must log in, and the
// ACL gate only while its user is restricted.
class AccessControl final : public Service {
 public:
  explicit AccessControl(Engine& engine);

  const Users& users() const { return users_; }
  const User* find_user(Bytes name) const;
  // Creates the user if need be. Throws RuleError, having changed nothing.
  void change_user(Bytes name, Args rules);
  // Ends their clients, and returns how many of the users existed.
  size_t remove_users(Args names);

  bool has_file() const { return !file_.empty(); }
  // Throws RuleError, having changed nothing.
  void load_file();
  // Throws std::system_error.
  void save_file() const;

  void declare_user(Args words);
  std::vector<std::string> declarations() const;

  void log_in(Client& client, Bytes name);

  DenialLog denials;

 private:
  struct PasswordGate final : Gate {
    Verdict admit(Call& call) override;
  };
  struct RightsGate final : Gate {
    Verdict admit(Call& call) override;
  };
  enum class ChannelDefault : uint8_t { all, none };

  void start() override;
  void client_opened(Client& client) override { client_reset(client); }
  void client_reset(Client& client) override;
  void reset_stats() override { denials.reset_counts(); }

  void add_settings();
  bool opens_channels() const { return channel_default_ == ChannelDefault::all; }
  bool must_log_in() const { return !default_user().is_enabled() || default_user().needs_password(); }
  const User& default_user() const { return users_.find(kDefaultUser)->second; }
  User plain_default_user() const;
  void replace_users(Users users);
  void update_clients();
  void update_client(Client& client);

  Engine& engine_;
  PasswordGate password_gate_;
  RightsGate rights_gate_;
  Users users_;
  // What a removed user's clients are until they have closed.
  std::optional<User> removed_user_;
  // The rules of the config file's users, which wait for the rest of the settings.
  std::map<std::string, OwnedArgs> declared_;
  std::string password_;
  std::string applied_password_;
  std::string file_;
  ChannelDefault channel_default_ = ChannelDefault::none;
};

// As ACL LOG names it.
Bytes context_of(const Call& call);

// Null if the client may do anything.
const User* restricted_user(const Client& client);

// What Redis says of a denial, without a code. Only `names_object` repeats the key or the channel.
std::string explain(const Denial& denial, Bytes user, const Command& command, Args args, bool names_object);

}  // namespace redwing::acl
