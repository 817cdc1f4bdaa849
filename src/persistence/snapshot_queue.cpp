#include "redwing/persistence/snapshot_queue.h"

#include <algorithm>

#include "redwing/base/version.h"
#include "redwing/engine/engine.h"
#include "redwing/engine/settings.h"
#include "redwing/scripting/scripting.h"

namespace redwing {
namespace {

constexpr int64_t kBlockingSliceUs = 10'000;

bool evicts_by_use(const Settings& settings) {
  const Setting* policy = settings.find("maxmemory-policy");
  return policy != nullptr && glob_matches("*-l[rf]u", policy->format());
}

}  // namespace

SnapshotQueue::~SnapshotQueue() {
  if (!running_) return;
  running_->job.end = [](const std::string& /*error*/) {};
  running_->file->cancel();
  finish_running();
}

void SnapshotQueue::request(SnapshotJob job) {
  waiting_.push_back(std::move(job));
  engine_.request_work();
}

bool SnapshotQueue::is_waiting(Purpose purpose) const {
  return std::any_of(waiting_.begin(), waiting_.end(), [&](const SnapshotJob& job) { return job.purpose == purpose; });
}

void SnapshotQueue::start_next() {
  while (!running_ && !waiting_.empty()) {
    SnapshotJob job = std::move(waiting_.front());
    waiting_.pop_front();
    start(std::move(job));
  }
}

void SnapshotQueue::start(SnapshotJob job) {
  engine_.journal.commit();
  engine_.journal.forget_database();
  SnapshotPlan plan;
  try {
    plan = job.begin();
  } catch (const std::runtime_error& error) {
    return job.end(error.what());
  }
  running_ = std::make_unique<Running>(Running{std::move(job), std::move(plan.install)});
  running_->file = std::make_unique<SnapshotFile>(*files_, worker_, plan.path);
  running_->snapshot = std::make_unique<Snapshot>(engine_.keyspace, *running_->file, options_for(plan));
  engine_.request_work();
}

Snapshot::Options SnapshotQueue::options_for(SnapshotPlan& plan) const {
  RdbNotes notes = {
      {"redis-ver", std::string(kRedisVersion)},
      {"redwing-ver", std::string(redwing_version())},
      {"ctime", concat({engine_.keyspace.now_ms() / 1000})},
      // Two dumps of the same data must not be taken for one another.
      {"redwing-id", secure_random_hex(16)},
  };
  if (add_notes) add_notes(notes);
  plan.notes.merge(notes);
  return {plan.is_plain, evicts_by_use(engine_.settings()), std::move(plan.notes), function_library_sources(engine_)};
}

bool SnapshotQueue::work(const TimeSlice& slice) {
  start_next();
  if (snapshot() != nullptr && !running_->file->is_congested()) walk(slice);
  return snapshot() != nullptr && !running_->file->is_congested();
}

void SnapshotQueue::walk(const TimeSlice& slice) {
  if (!running_->snapshot->walk(slice)) return;
  running_->snapshot.reset();
  running_->file->finish(std::move(running_->install), [this](const std::string& error) { end(error); });
}

void SnapshotQueue::end(const std::string& error) {
  const std::unique_ptr<Running> ended = std::move(running_);
  ended->job.end(error);
  engine_.request_work();
}

void SnapshotQueue::finish_running(const std::function<void()>& between_slices) {
  while (snapshot() != nullptr) {
    running_->file->wait_while_congested();
    walk(TimeSlice(kBlockingSliceUs));
    if (between_slices) between_slices();
  }
  worker_.drain();
}

void SnapshotQueue::run_now(SnapshotJob job, const std::function<void()>& between_slices) {
  finish_running();
  start(std::move(job));
  finish_running(between_slices);
}

void SnapshotQueue::cancel(Purpose purpose) {
  if (is_running(purpose)) {
    running_->file->cancel();
    finish_running();
  }
  for (SnapshotJob& job : std::exchange(waiting_, {})) {
    job.purpose == purpose ? job.end(std::string(SnapshotFile::kCancelled)) : waiting_.push_back(std::move(job));
  }
}

void SnapshotHistory::ended(int64_t now_ms, const std::string& error) {
  if (error == SnapshotFile::kCancelled) return;
  successes += error.empty() ? 1 : 0;
  failures_in_a_row = error.empty() ? 0 : failures_in_a_row + 1;
  last_error = error;
  ended_ms = now_ms;
  last_seconds = (now_ms - began_ms) / 1000;
}

}  // namespace redwing
