#include "commands/acl/access_control.h"

#include <utility>

#include "redwing/base/log.h"
#include "redwing/base/whole_file.h"
#include "redwing/commands/pubsub.h"
#include "redwing/engine/settings.h"

namespace redwing::acl {
namespace {

// A client needs none while it is logged in as a default user that may do anything.
struct Session final : ClientState {
  std::string user_name{kDefaultUser};
  const User* user = nullptr;
  bool has_logged_in = true;
};

Bytes explain_in_transaction(const Denial& denial) {
  if (denial.reason == Denial::Reason::command) return "no permission to execute the command or subcommand";
  if (denial.reason == Denial::Reason::key) return "no permission to touch the specified keys";
  return "no permission to access one of the channels used as arguments";
}

bool has_lost_a_channel(const Client& client) {
  const User* user = restricted_user(client);
  if (user == nullptr) return false;
  for (const TopicKind kind : {TopicKind::channel, TopicKind::pattern, TopicKind::shard_channel}) {
    for (const Bytes name : subscriptions(client, kind)) {
      if (!user->allows_channel(name, kind == TopicKind::pattern)) return true;
    }
  }
  return false;
}

void dismiss(Engine& engine, Client& client) {
  engine.close(client, &client == engine.current_client() ? Client::Closing::after_reply : Client::Closing::now);
}

}  // namespace

Bytes context_of(const Call& call) {
  if (call.origin == Call::Origin::script) return "lua";
  return call.client.in_transaction() ? "multi" : "toplevel";
}

const User* restricted_user(const Client& client) {
  return client.has_gate(GateId::acl) ? client.find_state<Session>()->user : nullptr;
}

std::string explain(const Denial& denial, Bytes user, const Command& command, Args args, bool names_object) {
  if (denial.reason == Denial::Reason::command) {
    return concat({"User ", user, " has no permissions to run the '", command.name, "' command"});
  }
  const Bytes kind = denial.reason == Denial::Reason::key ? "key" : "channel";
  if (!names_object) return concat({"No permissions to access a ", kind});
  return concat({"User ", user, " has no permissions to access the '", args[denial.index], "' ", kind});
}

Gate::Verdict AccessControl::PasswordGate::admit(Call& call) {
  if (!call.command.has(kNoAuth)) fail("NOAUTH Authentication required.");
  return Verdict::pass;
}

Gate::Verdict AccessControl::RightsGate::admit(Call& call) {
  const std::optional<Denial> denial = restricted_user(call.client)->check(call.command, call.args);
  if (!denial) return Verdict::pass;
  const Bytes object = denial->reason == Denial::Reason::command ? call.command.name : call.args[denial->index];
  call.engine.get<AccessControl>().denials.add(call.client, denial->reason, context_of(call), object,
                                               call.client.user_name);
  if (call.origin == Call::Origin::transaction) {
    fail(
        {"NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. This "
         "command is no longer allowed for the following reason: ",
         explain_in_transaction(*denial)});
  }
  fail({"NOPERM ", explain(*denial, call.client.user_name, call.command, call.args, false)});
}

AccessControl::AccessControl(Engine& engine) : denials(engine), engine_(engine) {
  engine.install_gate(GateId::authentication, password_gate_);
  engine.install_gate(GateId::acl, rights_gate_);
  add_settings();
}

void AccessControl::add_settings() {
  Settings& settings = engine_.settings();
  Setting& password = settings.add_text({"requirepass", "", "The default user's password; empty for none."}, password_);
  password.is_secret = true;
  password.apply = [this] {
    User& user = users_.find(kDefaultUser)->second;
    // A tool that states the same settings again must not take away a password that ACL SETUSER has added.
    const bool is_unchanged = std::exchange(applied_password_, password_) == password_;
    if (is_unchanged && user.needs_password() && user.accepts(hash_password(password_))) return;
    user.set_only_password(password_);
    update_clients();
  };
  settings.add_text({"aclfile", "", "A file of users, for the start, ACL LOAD and ACL SAVE."}, file_).is_fixed = true;
  settings.add_choice({"acl-pubsub-default", "resetchannels", "Whether a new user has all channels or none."},
                      channel_default_, {"allchannels", "resetchannels"});
}

// Only now is the command table complete.
void AccessControl::start() {
  applied_password_ = password_;
  removed_user_.emplace(engine_.commands, false);
  if (has_file() && !declared_.empty()) {
    throw std::runtime_error("users are defined both by aclfile and by 'user' lines: keep one of the two");
  }
  if (has_file()) return load_file();
  Users users;
  for (const auto& [name, rules] : declared_) {
    users.emplace(name, parse_user(engine_.commands, rules.args(), opens_channels()));
  }
  replace_users(std::move(users));
}

const User* AccessControl::find_user(Bytes name) const {
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : &found->second;
}

void AccessControl::change_user(Bytes name, Args rules) {
  check_user_name(name);
  const User* existing = find_user(name);
  User user = existing != nullptr ? *existing : User(engine_.commands, opens_channels());
  for (const std::string& rule : join_selectors(rules, true)) {
    try {
      user.apply(rule, opens_channels());
    } catch (const RuleError& error) {
      throw RuleError(concat({"Error in ACL SETUSER modifier '", excerpt(rule), "': ", error.what()}));
    }
  }
  users_.insert_or_assign(std::string(name), std::move(user));
  if (existing != nullptr) update_clients();
}

size_t AccessControl::remove_users(Args names) {
  size_t count = 0;
  for (const Bytes name : names) count += users_.erase(std::string(name));
  update_clients();
  return count;
}

User AccessControl::plain_default_user() const {
  static constexpr Bytes kRules[] = {"on", "~*", "&*", "+@all"};
  User user = parse_user(engine_.commands, kRules, false);
  user.set_only_password(password_);
  return user;
}

void AccessControl::replace_users(Users users) {
  const auto [entry, was_missing] = users.emplace(kDefaultUser, plain_default_user());
  if (!was_missing && !password_.empty() && entry->second.password_hashes() != plain_default_user().password_hashes()) {
    log::warning({"The rules for the user 'default' take the place of requirepass"});
  }
  users_ = std::move(users);
  update_clients();
}

void AccessControl::load_file() {
  try {
    const std::optional<std::string> text = read_whole_file(file_);
    if (!text) throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
    replace_users(parse_user_file(engine_.commands, file_, *text, opens_channels()));
  } catch (const std::system_error& error) {
    throw RuleError(concat({"Error loading ACLs, opening file '", file_, "': ", error.code().message()}));
  }
}

void AccessControl::save_file() const {
  std::string text;
  for (const auto& [name, user] : users_) text += user_line(name, user) + "\n";
  replace_whole_file(file_, text);
}

void AccessControl::declare_user(Args words) {
  check_user_name(words[0]);
  parse_user(engine_.commands, words.subspan(1), false);
  declared_.insert_or_assign(std::string(words[0]), OwnedArgs(words.subspan(1)));
}

std::vector<std::string> AccessControl::declarations() const {
  std::vector<std::string> lines;
  if (has_file()) return lines;
  for (const auto& [name, user] : users_) {
    // Without a line for it, whoever edits requirepass in the file gets what they expect.
    const bool is_implied =
        name == kDefaultUser && !declared_.contains(name) && user.describe() == plain_default_user().describe();
    if (!is_implied) lines.push_back(user_line(name, user));
  }
  return lines;
}

void AccessControl::log_in(Client& client, Bytes name) {
  auto& session = client.state<Session>();
  session.user_name = name;
  session.has_logged_in = true;
  update_client(client);
}

void AccessControl::client_reset(Client& client) {
  if (client.role == Client::Role::replay || client.closing == Client::Closing::now) return;
  if (client.find_state<Session>() != nullptr || must_log_in()) {
    auto& session = client.state<Session>();
    session.user_name = kDefaultUser;
    session.has_logged_in = !must_log_in();
  }
  update_client(client);
}

void AccessControl::update_clients() {
  engine_.requires_password = must_log_in();
  for (const auto& [id, client] : engine_.clients()) {
    if (client->role == Client::Role::replay) continue;
    update_client(*client);
    if (has_lost_a_channel(*client)) dismiss(engine_, *client);
  }
}

void AccessControl::update_client(Client& client) {
  if (client.find_state<Session>() == nullptr && default_user().is_unrestricted()) return;
  auto& session = client.state<Session>();
  client.user_name = session.user_name;
  session.user = find_user(session.user_name);
  if (session.user == nullptr) {
    session.user = &*removed_user_;
    dismiss(engine_, client);
  }
  client.set_gate(GateId::authentication, !session.has_logged_in && must_log_in());
  client.set_gate(GateId::acl, !session.user->is_unrestricted());
}

}  // namespace redwing::acl
