#pragma once

#include "redwing/engine/engine.h"

namespace redwing {

// This server as the only node of a cluster. Its gate refuses what a real cluster would for crossing slots.
class ClusterNode final : public Service, private Gate {
 public:
  explicit ClusterNode(Engine& engine);

  // Before any data is loaded.
  void start() override;

  struct Endpoint {
    std::string host;
    int64_t port = 0;
  };
  // Where a client should connect: what is announced, or else where it has.
  Endpoint endpoint_for(const Client& client) const;

  const std::string id = secure_random_hex(40);
  const std::string shard_id = secure_random_hex(40);

 private:
  Verdict admit(Call& call) override;
  void discard_transaction(Client& client);

  Engine& engine_;
  Endpoint announced_;
};

}  // namespace redwing
