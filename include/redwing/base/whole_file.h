// Small files that people also edit, such as the config file. Both functions throw std::system_error.
#pragma once

#include <optional>
#include <string>
#include <system_error>

#include "redwing/base/bytes.h"

namespace redwing {

// Empty if there is no such file.
std::optional<std::string> read_whole_file(const std::string& path);

// After a crash the file has either all its old contents or all the new. It keeps its permissions, and a symbolic link
// keeps pointing to it. A new file is private, because it may hold passwords.
void replace_whole_file(const std::string& path, Bytes contents);

}  // namespace redwing
