#pragma once

#include <array>

#include "redwing/engine/client.h"

namespace redwing {

// The value of client-output-buffer-limit. 0 means no limit.
class OutputLimits {
 public:
  struct Limit {
    int64_t hard_bytes = 0;
    int64_t soft_bytes = 0;
    int64_t soft_seconds = 0;
  };

  // Changes only the classes that `text` names. Throws SettingError.
  void parse(Bytes text);
  std::string format() const;

  const Limit& of(const Client& client) const {
    return limits_[client.role == Client::Role::replica ? 1 : client.is_subscriber() ? 2 : 0];
  }

 private:
  std::array<Limit, 3> limits_;
};

}  // namespace redwing
