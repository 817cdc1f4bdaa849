#pragma once

#include <functional>

namespace asio {
class io_context;
}

namespace redwing {

// What the engine may ask of the event loop that runs it. Tests run without one.
class Host {
 public:
  virtual ~Host() = default;

  virtual asio::io_context& io() = 0;
  // Runs `task` on the keyspace thread, between commands. Any thread may call this.
  virtual void post(std::function<void()> task) = 0;
  // Serves other clients once, without waiting, from inside a long script or load. The caller has switched on a gate
  // that lets only harmless commands through. No background work runs, and posted tasks wait.
  virtual void serve_while_busy() = 0;
};

}  // namespace redwing
