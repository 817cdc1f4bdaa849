#pragma once

#include <optional>
#include <string>

#include "redwing/base/buffer.h"

namespace redwing {

// A connection to the server that MIGRATE moves keys to. It blocks, as the command does: each wait for the other side
// fails after the timeout.
class MigrationTarget {
 public:
  MigrationTarget(const std::string& host, const std::string& port, int timeout_ms);
  MigrationTarget(const MigrationTarget&) = delete;
  MigrationTarget& operator=(const MigrationTarget&) = delete;
  ~MigrationTarget();

  // Connected, with nothing to read: not even the end of the stream.
  bool is_idle() const;
  void set_timeout(int timeout_ms) { timeout_ms_ = timeout_ms; }

  bool send(Bytes bytes);
  // Without its line break.
  std::optional<std::string> read_line();

 private:
  // The events that are ready, or 0.
  int wait_for(short events, int timeout_ms) const;
  bool receive();

  int socket_ = -1;
  int timeout_ms_;
  Buffer received_;
};

}  // namespace redwing
