#pragma once

#include "redwing/engine/call.h"

namespace redwing {

// The arguments that LMPOP, ZMPOP, BLMPOP and BZMPOP share: "[timeout] numkeys key... <end> [COUNT count]".
struct MultiPop {
  Args keys;
  // Where the keys start among the call's arguments.
  size_t first_key_index = 0;
  // LEFT or MIN.
  bool from_front = true;
  size_t count = 1;
  // Only for the blocking forms.
  int64_t deadline_ms = kNever;
};

// `front` and `back` are the keywords for the two ends. There is a timeout if the command's row has kBlocking.
MultiPop parse_multi_pop(const Call& call, Bytes front, Bytes back);

// The index of the first of `count` arguments from `first_index` that names an existing key, if any does. Fails the
// command if that key is not of `type`.
std::optional<size_t> first_existing_key(const Call& call, size_t first_index, size_t count, Type type);

// Waits for one of the keys to hold `type`, or answers that there is nothing if the command may not wait.
void wait_for_keys(Call& call, Args keys, Type type, int64_t deadline_ms);

}  // namespace redwing
