#pragma once

#include <cstddef>

#include "redwing/base/clock.h"

namespace redwing {

class Call;
class Client;

struct StopOptions {
  enum class Save : uint8_t { by_settings, always, never };
  Save save = Save::by_settings;
  // Do not wait for replicas.
  bool now = false;
  // Stop even if the data cannot be saved.
  bool force = false;
};

// A feature with state of its own. The engine owns it, and calls services in the order in which they were added.
class Service {
 public:
  virtual ~Service() = default;

  // The settings have been read. Throws std::exception to stop the start.
  virtual void start() {}
  // Ten times a second.
  virtual void tick() {}
  // Background work, after each tick and Engine::request_work(). True to be called again as soon as clients allow.
  virtual bool work(const TimeSlice& /*slice*/) { return false; }
  // A pass's journal has been written, and its replies are about to leave.
  virtual void before_replies() {}
  // Throws CommandError to keep the server running.
  virtual void prepare_stop(const StopOptions& /*options*/) {}

  virtual void client_opened(Client& /*client*/) {}
  // On RESET, and before client_closed().
  virtual void client_reset(Client& /*client*/) {}
  virtual void client_closed(Client& /*client*/) {}
  // On CONFIG RESETSTAT.
  virtual void reset_stats() {}

  static inline size_t slot_count = 0;
};

// Sees each command after it has run, those inside transactions and scripts too. Attach it only while it is needed.
class CommandObserver {
 public:
  virtual ~CommandObserver() = default;
  virtual void command_ran(const Call& call, uint64_t ticks) = 0;
};

}  // namespace redwing
