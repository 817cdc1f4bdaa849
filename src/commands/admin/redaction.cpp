#include "commands/admin/redaction.h"

#include <algorithm>

#include "redwing/engine/engine.h"
#include "redwing/engine/settings.h"

namespace redwing {
namespace {

using Shown = std::span<Bytes>;

void hide(Shown words, size_t first, size_t count) {
  for (size_t i = first; i < std::min(first + count, words.size()); ++i) words[i] = "(redacted)";
}

// A misspelt name may be that of a secret.
void hide_secret_settings(const Settings& settings, Shown words) {
  for (size_t i = 2; i < words.size(); i += 2) {
    const Setting* setting = settings.find(words[i]);
    if (setting == nullptr || setting->is_secret) hide(words, i + 1, 1);
  }
}

void hide_hello_credentials(Shown words) {
  for (size_t i = 1; i < words.size(); ++i) {
    if (same_word(words[i], "AUTH")) hide(words, i + 1, 2);
    if (same_word(words[i], "SETNAME")) ++i;
  }
}

void hide_migrate_credentials(Shown words) {
  constexpr size_t kFirstOption = 6;
  for (size_t i = kFirstOption; i < words.size() && !same_word(words[i], "KEYS"); ++i) {
    if (same_word(words[i], "AUTH")) hide(words, i + 1, 1);
    if (same_word(words[i], "AUTH2")) hide(words, i + 1, 2);
  }
}

}  // namespace

std::vector<Bytes> redacted_args(const Call& call) {
  std::vector<Bytes> words(call.args.begin(), call.args.end());
  const Command& command = call.command;
  if (!command.has(kSensitive)) return words;
  if (command.name == "config|set") {
    hide_secret_settings(call.engine.settings(), words);
  } else if (command.name == "hello") {
    hide_hello_credentials(words);
  } else if (command.name == "migrate") {
    hide_migrate_credentials(words);
  } else {
    hide(words, command.parent == nullptr ? 1 : 2, words.size());
  }
  return words;
}

}  // namespace redwing
