#pragma once

#include "redwing/keyspace/keyspace.h"

namespace redwing {

// A walk over every key that moves blocks out of sparse pages, so that those can go back to the system. It also keeps
// the keys' access times from wrapping around.
class Compactor {
 public:
  explicit Compactor(Keyspace& keyspace) : keyspace_(keyspace) {}

  // Begins a walk if that may win `bytes`.
  void start_if_worth(size_t bytes);
  void start() { is_walking_ = true; }
  bool is_walking() const { return is_walking_; }
  void walk(const TimeSlice& slice);

 private:
  void visit_keys(Database& db);
  void visit_object(Database& db);

  Keyspace& keyspace_;
  bool is_walking_ = false;
  // What the last walk could not win, and so the next one will not.
  size_t stuck_bytes_ = 0;
  int database_ = 0;
  uint64_t key_cursor_ = 0;
  bool has_more_keys_ = true;
  // Keys whose objects are still to be visited, the last one in progress. Commands run in between, so they go by name.
  std::vector<std::string> object_keys_;
  uint64_t object_cursor_ = 0;
};

}  // namespace redwing
