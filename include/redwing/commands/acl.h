// Who a client is, and what it may do: requirepass, AUTH and ACLs.
#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// Add this before persistence, which serves clients while it loads.
void add_access_control(Engine& engine);

}  // namespace redwing

namespace redwing::acl {

// Makes the client that user, or fails the command.
void log_in(Call& call, Bytes user, Bytes password);
// The same for a user that a verified certificate names. If there is none, the client stays as it is.
void log_in_by_certificate(Engine& engine, Client& client, Bytes user);

bool has_user(const Engine& engine, Bytes user);

// Unlike the gate, these leave no trace in ACL LOG.
bool may_run(const Client& client, const Command& command, Args args);
// For a command that reads keys which its arguments do not name.
bool may_read_any_key(const Call& call);

// Whether Redis has a command of this name, such as "debug" or "cluster|saveconfig", which Redwing lacks. People's
// rules and `rename-command` lines forbid these, and must load all the same.
bool is_only_in_redis(Bytes command);

// Takes a config file's `user` line, without that word. Throws SettingError.
void declare_user(Engine& engine, Args words);
// The `user` lines that a config file needs to bring back today's users.
std::vector<std::string> user_declarations(const Engine& engine);

}  // namespace redwing::acl
