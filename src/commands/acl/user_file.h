// Users as text: the lines of an ACL file, and the `user` lines of a config file.
#pragma once

#include "commands/acl/user.h"

namespace redwing::acl {

using Users = std::map<std::string, User, std::less<>>;

inline constexpr Bytes kDefaultUser = "default";

// These three throw RuleError, whose text holds no password.
void check_user_name(Bytes name);
User parse_user(const CommandTable& commands, Args rules, bool opens_channels);
// The error lists every bad line.
Users parse_user_file(const CommandTable& commands, Bytes path, Bytes text, bool opens_channels);

std::string user_line(Bytes name, const User& user);

}  // namespace redwing::acl
