#pragma once

#include "redwing/engine/engine.h"

namespace redwing {

// Runs requests a few dozen at a time, from one client or several. It first prefetches, in stages across the whole
// batch, what each will touch, so that their cache misses overlap. That is most of Redwing's speed.
class Batch {
 public:
  explicit Batch(Engine& engine) : engine_(engine) {}

  // Takes what a client has received, after anything that it had left over. Some of it may run at once. The bytes must
  // stay valid until finish(), and a client may be fed only once before that.
  void feed(Client& client, Bytes received);
  // Runs the rest. Each client keeps a copy of what it could not run yet.
  void finish();

  // A client with this much unsent output waits until its owner has sent it and calls Engine::resume.
  static constexpr size_t kOutputPauseBytes = size_t{1} << 20;

 private:
  static constexpr size_t kCapacity = 64;
  static constexpr size_t kMaxProbes = 512;

  struct Source {
    Client* client;
    // What has not run.
    Bytes rest;
    bool is_own_input;
    bool is_malformed = false;
  };

  struct Slot {
    Request request;
    size_t source;
    size_t first_word;
    size_t word_count;
  };

  struct KeyProbe {
    const Table<Entry>* table;
    uint64_t hash;
    uint32_t slot;
    uint32_t argument;
  };

  void parse_source(size_t index);
  void run();
  void probe_keys(const Command& command, Args args, const Client& client);
  void prefetch_entries();
  void prefetch_values();
  void settle_sources_before(size_t index);
  void settle(Source& source);

  Engine& engine_;
  std::vector<Source> sources_;
  size_t settled_count_ = 0;
  std::array<Slot, kCapacity> slots_;
  size_t slot_count_ = 0;
  Words words_;
  std::vector<uint64_t> hashes_;
  std::array<KeyProbe, kMaxProbes> probes_;
  size_t probe_count_ = 0;
  std::vector<std::pair<bool (*)(Prefetch&), Prefetch>> hooks_;
};

}  // namespace redwing
