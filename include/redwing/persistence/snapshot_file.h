#pragma once

#include <atomic>

#include "redwing/base/buffer.h"
#include "redwing/base/files.h"
#include "redwing/persistence/worker.h"

namespace redwing {

// The file of a snapshot. The keyspace thread hands it blocks, and the worker sums and writes them.
//
// An RDB value is contiguous, but several big ones may be in the making at once. Their blocks wait in a spill file,
// which has no name, until the value is complete.
class SnapshotFile {
 public:
  struct Extent {
    uint64_t offset;
    size_t size;
  };

  // The error of a snapshot that was cancelled.
  static constexpr Bytes kCancelled = "it was cancelled";

  SnapshotFile(Files& files, Worker& worker, std::string path);

  // These two empty `block`, and wait if the disk is far behind.
  void append(Buffer& block);
  Extent spill(Buffer& block);
  void append_spilled(const std::vector<Extent>& extents);

  // The disk is behind, so work that can wait should. The worker wakes its owner as it catches up.
  bool is_congested() const { return worker_.backlog() >= kCongestedBlocks; }
  void wait_while_congested() { worker_.wait_for_backlog(kCongestedBlocks / 2); }
  // After a failure, blocks are dropped.
  bool has_failed() const { return state_->has_failed; }
  void cancel();

  // Ends the file with its checksum, syncs it, and calls `install` on the worker's thread. If the snapshot has failed
  // by then, or `install` throws, whatever is left at the path is removed.
  void finish(Worker::Job install, Worker::Done done);

 private:
  static constexpr size_t kCongestedBlocks = 16;
  static constexpr size_t kMaxBlocks = 64;

  // Apart from `has_failed`, only for the worker.
  struct State {
    void write(Bytes bytes);

    Files& files;
    std::string path;
    std::unique_ptr<File> file = {};
    std::unique_ptr<File> spill = {};
    uint64_t size = 0;
    uint64_t sync_started_size = 0;
    uint64_t checksum = 0;
    std::string error = {};
    std::atomic<bool> has_failed = false;
  };

  void submit(std::function<void(State&)> step);

  Worker& worker_;
  std::shared_ptr<State> state_;
  uint64_t spill_size_ = 0;
  size_t spilled_blocks_ = 0;
};

}  // namespace redwing
