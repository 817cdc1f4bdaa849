#pragma once

#include "redwing/persistence/append_log.h"
#include "redwing/persistence/data_folder.h"
#include "redwing/persistence/snapshot_queue.h"

namespace redwing {

// Writes the dump, and records it in the manifest of the log beside it, so that a start knows which is newer.
class Dumper {
 public:
  Dumper(Clock& clock, Keyspace& keyspace, const PersistenceOptions& options, DataFolder& folder, AppendLog& log)
      : clock_(clock), keyspace_(keyspace), options_(options), folder_(folder), log_(log) {}

  SnapshotJob job();
  // Counts changes and time from now.
  void mark_saved();
  // A save point has been reached, and it is not too soon after a failure.
  bool is_due() const;

  uint64_t unsaved_changes() const { return keyspace_.changes - saved_changes_; }
  int64_t last_save_seconds() const { return saved_ms_ / 1000; }

  SnapshotHistory history;

 private:
  SnapshotPlan begin();
  void end(const std::string& error);

  Clock& clock_;
  Keyspace& keyspace_;
  const PersistenceOptions& options_;
  DataFolder& folder_;
  AppendLog& log_;
  uint64_t saved_changes_ = 0;
  int64_t saved_ms_ = 0;
  // Of the dump under way. The worker sets the id, once the file is in place, before end() is called.
  uint64_t changes_at_begin_ = 0;
  std::string placed_id_;
};

}  // namespace redwing
