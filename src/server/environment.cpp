#include "server/environment.h"

#include <cstdlib>

#include "redwing/base/whole_file.h"

namespace redwing {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment
  return value == nullptr ? "" : value;
}

std::string password_in(const std::string& path) {
  std::string password = read_whole_file(path).value_or("");
  password.erase(password.find_last_not_of("\r\n") + 1);
  if (password.empty())
    throw std::runtime_error(concat({"REDWING_PASSWORD_FILE: ", quote(path), " is missing or empty"}));
  return password;
}

void state(Setting& setting, Bytes value) {
  setting.parse(value);
  setting.is_stated = true;
}

}  // namespace

void apply_environment(Settings& settings) {
  std::string password = variable("REDWING_PASSWORD");
  if (const std::string path = variable("REDWING_PASSWORD_FILE"); !path.empty()) {
    if (!password.empty()) throw std::runtime_error("set REDWING_PASSWORD or REDWING_PASSWORD_FILE, not both");
    password = password_in(path);
  }
  if (!password.empty()) state(*settings.find("requirepass"), password);

  const std::string allows_empty = variable("REDWING_ALLOW_EMPTY_PASSWORD");
  if (allows_empty == "yes") {
    state(*settings.find("protected-mode"), "no");
  } else if (!allows_empty.empty() && allows_empty != "no") {
    throw std::runtime_error(concat({"REDWING_ALLOW_EMPTY_PASSWORD must be yes or no, not ", quote(allows_empty)}));
  }
}

}  // namespace redwing
