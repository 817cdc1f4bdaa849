#include "scripting/script_flags.h"

#include <algorithm>
#include <cctype>

#include "redwing/engine/error.h"

namespace redwing::scripting {
namespace {

constexpr Bytes kShebang = "#!";

struct Shebang {
  std::string engine;
  std::vector<std::string> options;
  Bytes code;
};

Shebang split_shebang(Bytes source, Bytes if_only_line, Bytes if_unbalanced) {
  const size_t end = excerpt(source).find('\n');
  if (end == Bytes::npos) fail(if_only_line);
  const std::optional<std::vector<std::string>> words = split_words(source.substr(0, end));
  if (!words) fail(if_unbalanced);
  return {words->front().substr(kShebang.size()), {words->begin() + 1, words->end()}, source.substr(end)};
}

void add_listed_flags(ScriptFlags& flags, Bytes list) {
  for (size_t start = 0; !list.empty() && start <= list.size();) {
    const Bytes name = list.substr(start, list.find(',', start) - start);
    if (!flags.add(name)) fail({"ERR Unexpected flag in script shebang: ", name});
    start += name.size() + 1;
  }
}

}  // namespace

bool ScriptFlags::add(Bytes name) {
  const Bytes* found = std::find(std::begin(kNames), std::end(kNames), name);
  if (found == std::end(kNames)) return false;
  bits |= 1U << (found - kNames);
  return true;
}

ScriptSource parse_script(Bytes source) {
  if (!source.starts_with(kShebang)) return {{.is_declared = false}, source};
  const Shebang shebang = split_shebang(source, "ERR Invalid script shebang", "ERR Invalid engine in script shebang");
  if (shebang.engine != "lua") fail({"ERR Unexpected engine in script shebang: #!", shebang.engine});
  constexpr Bytes kPrefix = "flags=";
  ScriptFlags flags;
  for (const Bytes option : shebang.options) {
    if (!option.starts_with(kPrefix)) fail({"ERR Unknown lua shebang option: ", option});
    add_listed_flags(flags, option.substr(kPrefix.size()));
  }
  return {flags, shebang.code};
}

LibrarySource parse_library(Bytes source) {
  if (!source.starts_with(kShebang)) fail("ERR Missing library metadata");
  constexpr Bytes kInvalid = "ERR Invalid library metadata";
  const Shebang shebang = split_shebang(source, kInvalid, kInvalid);
  constexpr Bytes kPrefix = "name=";
  std::optional<Bytes> name;
  for (const Bytes option : shebang.options) {
    if (!same_word(option.substr(0, kPrefix.size()), kPrefix)) fail({"ERR Invalid metadata value given: ", option});
    if (name) fail("ERR Invalid metadata value, name argument was given multiple times");
    name = option.substr(kPrefix.size());
  }
  if (!name) fail("ERR Library name was not given");
  if (!is_valid_name(*name)) fail(kInvalidName);
  if (!same_word(shebang.engine, "lua")) fail({"ERR Engine '", shebang.engine, "' not found"});
  return {std::string(*name), shebang.code};
}

bool is_valid_name(Bytes name) {
  return !name.empty() &&
         std::all_of(name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

}  // namespace redwing::scripting
