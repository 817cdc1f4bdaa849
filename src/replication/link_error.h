#pragma once

#include <stdexcept>

namespace redwing::replication {

// Ends this connection to the primary. Another may do better.
class LinkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The primary has sent what this server cannot apply, and would only send it again.
class CannotFollow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace redwing::replication
