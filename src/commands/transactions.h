#pragma once

#include "redwing/engine/client.h"

namespace redwing {

struct WatchStatus {
  size_t key_count = 0;
  // One of them has changed.
  bool is_spoiled = false;
};

WatchStatus watch_status(const Client& client);

}  // namespace redwing
