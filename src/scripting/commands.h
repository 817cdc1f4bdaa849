#pragma once

#include "redwing/engine/call.h"

namespace redwing::scripting {

inline constexpr CommandGroup kScriptingGroup = {"scripting", "scripting"};

// Of the commands that run a script.
inline constexpr CommandFlags kRunsScript = kNoScript | kStale | kSkipMonitor | kNoMandatoryKeys | kMayRunLong;
inline constexpr KeySpec kScriptKeys = keys_counted_at(2, kReadsAndUpdates);
inline constexpr KeySpec kReadOnlyScriptKeys = keys_counted_at(2, kReads);

// The option of SCRIPT FLUSH and FUNCTION FLUSH. Either way the flush is done at once.
inline bool is_flush_mode(Bytes word) { return same_word(word, "sync") || same_word(word, "async"); }

void add_eval_commands(Engine& engine);
void add_function_commands(Engine& engine);

}  // namespace redwing::scripting
