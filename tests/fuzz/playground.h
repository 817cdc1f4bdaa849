#pragma once

#include <set>

#include "support/test_server.h"

namespace redwing::fuzz {

// Throws std::logic_error, which is a finding like any crash.
void require(bool holds, Pieces what);

// A server in process on which any request is harmless. The commands that could reach a file, a socket or the process,
// or run without end, have lost their handlers, so no log or transaction can reach them either.
class Playground final : private KeyListener, private CommandObserver {
 public:
  static constexpr Bytes kRefusal = "ERR not while fuzzing";

  Playground();
  ~Playground() override;

  // Returns the replies as TestServer does. A client that is blocked or closed is followed by a new one.
  std::string run(const std::vector<std::string>& words);
  // The only way to run a script. `input` is its ARGV[1].
  std::string run_script(Bytes script, Bytes input);
  // Reads, copies, changes and removes every key, as a user of loaded data might.
  void use_all_keys();
  // Ready for the next input.
  void clear();

  TestServer server;

 private:
  void use_key(const std::string& key);
  std::string dump(const std::string& key);

  // ACLs and tracking rely on a command changing only the keys that its row declares.
  void key_changed(Database& db, Bytes key) override;
  void command_ran(const Call& call, uint64_t ticks) override;

  std::set<std::string, std::less<>> changed_keys_;
  void (*eval_)(Call&);
  int client_ = 1;
};

}  // namespace redwing::fuzz
