#include <algorithm>

#include "commands/acl/access_control.h"
#include "commands/admin/replies.h"
#include "redwing/base/log.h"
#include "redwing/commands/acl.h"
#include "redwing/commands/core.h"
#include "redwing/engine/settings.h"

namespace redwing::acl {
namespace {

AccessControl& control_of(const Call& call) { return call.engine.get<AccessControl>(); }

// The argument of a subcommand that takes one at most.
std::optional<Bytes> optional_argument(const Call& call) {
  if (call.args.size() > 3) {
    fail({"ERR unknown subcommand or wrong number of arguments for '", call.args[1], "'. Try ACL HELP."});
  }
  return call.args.size() == 3 ? std::optional(call.args[2]) : std::nullopt;
}

template <class Texts>
void reply_texts(Reply& reply, const Texts& texts) {
  for (const Bytes text : texts) reply.bulk(text);
}

void auth(Call& call) {
  if (call.args.size() > 3) fail(kSyntaxError);
  const bool names_user = call.args.size() == 3;
  if (!names_user && !control_of(call).find_user(kDefaultUser)->needs_password()) {
    fail(
        "ERR AUTH <password> called without any password configured for the default user. Are you sure your "
        "configuration is correct?");
  }
  log_in(call, names_user ? call.args[1] : kDefaultUser, call.args.back());
  call.reply.ok();
}

void acl_whoami(Call& call) { call.reply.bulk(call.client.user_name); }

void acl_users(Call& call) {
  call.reply.array(control_of(call).users().size());
  for (const auto& [name, user] : control_of(call).users()) call.reply.bulk(name);
}

void acl_list(Call& call) {
  call.reply.array(control_of(call).users().size());
  for (const auto& [name, user] : control_of(call).users()) call.reply.bulk(user_line(name, user));
}

void describe_selector(Reply& reply, const Selector& selector) {
  text_entry(reply, "commands", selector.describe_commands());
  text_entry(reply, "keys", selector.describe_keys());
  text_entry(reply, "channels", selector.describe_channels());
}

void acl_getuser(Call& call) {
  Reply& reply = call.reply;
  const User* user = control_of(call).find_user(call.args[2]);
  if (user == nullptr) return reply.null();
  reply.map(6);
  reply.bulk("flags");
  reply.set(user->flags().size());
  reply_texts(reply, user->flags());
  reply.bulk("passwords");
  reply.array(user->password_hashes().size());
  reply_texts(reply, user->password_hashes());
  describe_selector(reply, user->selectors().front());
  reply.bulk("selectors");
  reply.array(user->selectors().size() - 1);
  for (const Selector& selector : std::span(user->selectors()).subspan(1)) {
    reply.map(3);
    describe_selector(reply, selector);
  }
}

void acl_setuser(Call& call) {
  try {
    control_of(call).change_user(call.args[2], call.args.subspan(3));
  } catch (const RuleError& error) {
    fail({"ERR ", error.what()});
  }
  call.reply.ok();
}

void acl_deluser(Call& call) {
  const Args names = call.args.subspan(2);
  if (std::find(names.begin(), names.end(), kDefaultUser) != names.end()) {
    fail("ERR The 'default' user cannot be removed");
  }
  call.reply.integer(control_of(call).remove_users(names));
}

void acl_cat(Call& call) {
  const std::optional<Bytes> category = optional_argument(call);
  std::vector<Bytes> names;
  if (!category) {
    names = category_names(call.engine.commands);
  } else if (const auto members = commands_in(call.engine.commands, *category)) {
    for (const Command* command : *members) names.push_back(command->name);
  } else {
    fail({"ERR Unknown category '", excerpt(*category, 128), "'"});
  }
  call.reply.array(names.size());
  reply_texts(call.reply, names);
}

void acl_genpass(Call& call) {
  const int64_t bits = to_int(optional_argument(call).value_or("256"));
  if (bits <= 0 || bits > 4096) {
    fail("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096");
  }
  call.reply.bulk(secure_random_hex((bits + 3) / 4));
}

void acl_dryrun(Call& call) {
  const Bytes name = call.args[2];
  const Args request = call.args.subspan(3);
  const User* user = control_of(call).find_user(name);
  if (user == nullptr) fail({"ERR User '", excerpt(name), "' not found"});
  const Command* command = call.engine.commands.find(request);
  if (command == nullptr || (!command->subcommands.empty() && request.size() > 1)) {
    fail({"ERR Command '", excerpt(request[0]), "' not found"});
  }
  if (!command->accepts(request.size())) fail({"ERR wrong number of arguments for '", command->name, "' command"});
  const std::optional<Denial> denial = user->check(*command, request);
  denial ? call.reply.bulk(explain(*denial, name, *command, request, true)) : call.reply.ok();
}

void acl_log(Call& call) {
  const Bytes word = optional_argument(call).value_or("10");
  DenialLog& denials = control_of(call).denials;
  if (!same_word(word, "RESET")) return denials.describe(call.reply, std::max<int64_t>(to_int(word), 0));
  denials.clear();
  call.reply.ok();
}

AccessControl& control_with_file(const Call& call) {
  if (!control_of(call).has_file()) {
    fail(
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via the ACL "
        "SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in order "
        "to store users in the Redis configuration.");
  }
  return control_of(call);
}

void acl_load(Call& call) {
  try {
    control_with_file(call).load_file();
  } catch (const RuleError& error) {
    fail({"ERR ", error.what(),
          " WARNING: ACL errors detected, no change to the previously active ACL rules was performed"});
  }
  call.reply.ok();
}

void acl_save(Call& call) {
  try {
    control_with_file(call).save_file();
  } catch (const std::system_error& error) {
    log::warning({"ACL SAVE failed: ", error.what()});
    fail("ERR There was an error trying to save the ACLs. Please check the server logs for more information");
  }
  call.reply.ok();
}

constexpr CommandFlags kAnyone = kNoScript | kLoading | kStale;
constexpr CommandFlags kManages = kAnyone | kAdmin;

// clang-format off
constexpr CommandRow kConnectionRows[] = {
    {"auth", auth, -2, kAnyone | kFast | kNoAuth | kAllowBusy | kSensitive, {}, "[username] password",
     "Logs in as a user, or as the default user."},
};

constexpr CommandRow kServerRows[] = {
    {"acl", nullptr, -2, 0, {}, "",
     "Manages users and their rights."},
    {"acl|cat", acl_cat, -2, kAnyone, {}, "[category]",
     "Lists the categories, or the commands in one."},
    {"acl|deluser", acl_deluser, -3, kManages | kSensitive, {}, "username...",
     "Removes users and ends their connections."},
    {"acl|dryrun", acl_dryrun, -4, kManages | kSensitive, {}, "username command [arg...]",
     "Says whether a user may run a command, without running it."},
    {"acl|genpass", acl_genpass, -2, kAnyone, {}, "[bits]",
     "Makes up a password."},
    {"acl|getuser", acl_getuser, 3, kManages | kSensitive, {}, "username",
     "Describes a user."},
    {"acl|list", acl_list, 2, kManages, {}, "",
     "Lists the users with their rules."},
    {"acl|load", acl_load, 2, kManages, {}, "",
     "Replaces all users with those of the ACL file."},
    {"acl|log", acl_log, -2, kManages, {}, "[count|RESET]",
     "Lists the latest refusals and failed logins, or forgets them."},
    {"acl|save", acl_save, 2, kManages, {}, "",
     "Writes the users to the ACL file."},
    {"acl|setuser", acl_setuser, -3, kManages | kSensitive, {}, "username [rule...]",
     "Creates or changes a user, by all the rules or none."},
    {"acl|users", acl_users, 2, kManages, {}, "",
     "Lists the users' names."},
    {"acl|whoami", acl_whoami, 2, kAnyone, {}, "",
     "Returns the name of the connection's user."},
};
// clang-format on

}  // namespace

void log_in(Call& call, Bytes user, Bytes password) {
  AccessControl& control = control_of(call);
  // Hashed first, so that the time does not tell whether the user exists.
  const std::string hash = hash_password(password);
  if (const User* found = control.find_user(user); found == nullptr || !found->accepts(hash)) {
    control.denials.add(call.client, Denial::Reason::password, context_of(call), call.args[0], user);
    fail("WRONGPASS invalid username-password pair or user is disabled.");
  }
  control.log_in(call.client, user);
}

void log_in_by_certificate(Engine& engine, Client& client, Bytes user) {
  auto& control = engine.get<AccessControl>();
  if (const User* found = control.find_user(user); found != nullptr && found->is_enabled()) {
    control.log_in(client, user);
  } else {
    control.denials.add(client, Denial::Reason::certificate, "toplevel", "", user);
  }
}

bool has_user(const Engine& engine, Bytes user) { return engine.get<AccessControl>().find_user(user) != nullptr; }

bool may_run(const Client& client, const Command& command, Args args) {
  const User* user = restricted_user(client);
  return user == nullptr || !user->check(command, args);
}

bool may_read_any_key(const Call& call) {
  const User* user = restricted_user(call.client);
  return user == nullptr || user->may_read_any_key(call.command, call.args);
}

void declare_user(Engine& engine, Args words) {
  try {
    engine.get<AccessControl>().declare_user(words);
  } catch (const RuleError& error) {
    throw SettingError(error.what());
  }
}

std::vector<std::string> user_declarations(const Engine& engine) { return engine.get<AccessControl>().declarations(); }

}  // namespace redwing::acl

void redwing::add_access_control(Engine& engine) {
  engine.add<acl::AccessControl>(engine);
  add_commands(engine, kConnectionGroup, acl::kConnectionRows);
  add_commands(engine, kServerGroup, acl::kServerRows);
}
