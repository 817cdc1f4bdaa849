#pragma once

#include "redwing/persistence/persistence.h"
#include "support/memory_files.h"
#include "support/test_server.h"

namespace redwing {

// A server in process whose `dir` is /data in `files`. The log is on unless the flags say otherwise.
class DiskServer : public TestServer {
 public:
  static constexpr Bytes kDump = "/data/dump.rdb";

  explicit DiskServer(MemoryFiles& files, std::vector<Bytes> flags = {}, int64_t now_ms = FakeClock().now_ms)
      : TestServer(with_log(std::move(flags)), [&](TestServer& server) {
          server.clock.now_ms = now_ms;
          auto& persistence = server.engine.get<Persistence>();
          persistence.options.dir = "/data";
          persistence.folder.files = &files;
        }) {}

  Persistence& persistence() const { return engine.get<Persistence>(); }

  // Moves the clock, and waits for the snapshots and syncs that are due.
  void advance_and_wait(int64_t ms) {
    advance(ms);
    while (persistence().snapshots.is_busy() || persistence().log.is_syncing()) {
      std::this_thread::yield();
      advance(0);
    }
  }

 private:
  static std::vector<Bytes> with_log(std::vector<Bytes> flags) {
    flags.insert(flags.begin(), {"--appendonly", "yes"});
    return flags;
  }
};

}  // namespace redwing
