// The manual's two pages of reference, in Markdown. `make reference` writes them into docs/.
#pragma once

#include <string>

namespace redwing {

class CommandTable;
class Settings;

std::string command_reference(const CommandTable& table);
std::string settings_reference(const Settings& settings);

}  // namespace redwing
