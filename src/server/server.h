#pragma once

#include <memory>

namespace redwing {

class Engine;

// The event loop. It adds its settings to the engine, and becomes its host.
class Server {
 public:
  explicit Server(Engine& engine);
  ~Server();

  // Listens, starts the engine, and serves until it stops. Throws std::exception if it cannot start.
  void run();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace redwing
