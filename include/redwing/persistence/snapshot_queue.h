#pragma once

#include "redwing/persistence/snapshot.h"

namespace redwing {

class Engine;

struct SnapshotPlan {
  // Created, or replaced in place. It is synced if the snapshot succeeds, and removed if not.
  std::string path;
  // Only what Redis can read.
  bool is_plain = false;
  RdbNotes notes = {};
  // Runs on the worker's thread once the file is synced. If it throws, the snapshot has failed.
  Worker::Job install = nullptr;
};

struct SnapshotJob {
  enum class Purpose : uint8_t { dump, rewrite, replica };

  Purpose purpose;
  // Called at the first instant. The journal has been committed, and its next record will state its database. It may
  // throw std::runtime_error to fail the job.
  std::function<SnapshotPlan()> begin;
  // Called once, also if the job is cancelled before it begins. The error is empty after a success.
  Worker::Done end;
};

// Runs one snapshot at a time, for dumps, rewrites of the log and replicas alike.
class SnapshotQueue {
 public:
  using Purpose = SnapshotJob::Purpose;

  SnapshotQueue(Engine& engine, Worker& worker, Files*& files) : engine_(engine), worker_(worker), files_(files) {}
  ~SnapshotQueue();

  // It begins in a later call of work(), or of start_next().
  void request(SnapshotJob job);
  // Not inside a transaction or script.
  void start_next();
  // True if there is more to do at once.
  bool work(const TimeSlice& slice);

  // These return only when the jobs have ended, and no client is served meanwhile, unless `between_slices` does that.
  void finish_running(const std::function<void()>& between_slices = nullptr);
  void run_now(SnapshotJob job, const std::function<void()>& between_slices = nullptr);
  void cancel(Purpose purpose);

  bool is_busy() const { return running_ != nullptr; }
  bool is_running(Purpose purpose) const { return running_ && running_->job.purpose == purpose; }
  bool is_waiting(Purpose purpose) const;
  bool has(Purpose purpose) const { return is_running(purpose) || is_waiting(purpose); }
  // Null unless a walk is under way.
  const Snapshot* snapshot() const { return running_ ? running_->snapshot.get() : nullptr; }

  // Adds to the notes of every snapshot, at its first instant.
  std::function<void(RdbNotes&)> add_notes;

 private:
  struct Running {
    SnapshotJob job;
    Worker::Job install = nullptr;
    std::unique_ptr<SnapshotFile> file = nullptr;
    std::unique_ptr<Snapshot> snapshot = nullptr;
  };

  void start(SnapshotJob job);
  Snapshot::Options options_for(SnapshotPlan& plan) const;
  void walk(const TimeSlice& slice);
  void end(const std::string& error);

  Engine& engine_;
  Worker& worker_;
  Files*& files_;
  std::deque<SnapshotJob> waiting_;
  std::unique_ptr<Running> running_;
};

// How the snapshots of one purpose have gone, for INFO and for retries.
struct SnapshotHistory {
  void began(int64_t now_ms) { began_ms = now_ms; }
  void ended(int64_t now_ms, const std::string& error);

  uint64_t successes = 0;
  uint64_t failures_in_a_row = 0;
  std::string last_error;
  int64_t began_ms = 0;
  int64_t ended_ms = 0;
  int64_t last_seconds = -1;
};

}  // namespace redwing
