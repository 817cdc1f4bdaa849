// The command line and config files, in Redis's syntax. Everything here throws std::runtime_error with one line that
// says where and what is wrong, and never repeats a password.
#pragma once

#include "redwing/engine/engine.h"

namespace redwing {

// Applies a command line, without the program's name: an optional file, `-` for standard input, then `--name value`
// flags. Call it once, after every feature has been added, because it first adds the settings that only Redis has.
void load_configuration(Engine& engine, Args arguments);

// One line of a config file that is neither blank nor a comment.
struct Directive {
  // Such as "redis.conf, line 3".
  std::string place;
  // At least one.
  std::vector<std::string> words;
};

std::vector<Directive> parse_config(Bytes file_name, Bytes text);

// `include` reads further files.
void apply_directives(Engine& engine, const std::vector<Directive>& directives);

}  // namespace redwing
