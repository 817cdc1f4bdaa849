#pragma once

#include "redwing/keyspace/keyspace.h"

namespace redwing {

struct EvictionPolicy {
  enum class Order : uint8_t { none, random, least_recently_used, least_recently_modified, least_often_used, deadline };

  Bytes name;
  Order order;
  bool only_expiring;
};

// Chooses keys to evict. It sweeps through the keys like a clock's hand, and takes the worst few of each stretch. So
// every key is judged once a lap, and the cache misses of a stretch overlap.
class Evictor {
 public:
  Evictor(Keyspace& keyspace, Random& random) : keyspace_(keyspace), random_(random) {}

  // Evicts a few dozen keys at most, until memory::used() is down to `goal`. About `samples` keys are looked at for
  // each. False if the policy allows none.
  bool evict_some(const EvictionPolicy& policy, size_t samples, size_t goal);

 private:
  struct Candidate {
    // The highest goes first.
    int64_t score;
    const char* entry;
    Database* db;
  };

  void sample(Database& db, const EvictionPolicy& policy, size_t count);
  int64_t score(const EvictionPolicy& policy, const char* entry);

  Keyspace& keyspace_;
  Random& random_;
  // By database.
  std::vector<uint64_t> cursors_;
  TableCore::Nodes entries_;
  std::vector<Candidate> candidates_;
};

}  // namespace redwing
