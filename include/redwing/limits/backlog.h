#pragma once

#include "redwing/engine/client.h"

namespace redwing {

// What a replica is owed beyond its reply buffer. It counts towards client-output-buffer-limit while it is active.
struct OutputBacklog final : ClientState {
  int64_t bytes = 0;
};

}  // namespace redwing
