#pragma once

#include "actors/roles/master/epoch.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

/// Takes an epoch's checkpoints, one at a time.
///
/// The master's progress is noted first, and the partitions are copied after it. So they have
/// applied all that it counts, and perhaps more, which they drop when it comes again.
class Checkpointer {
 public:
  /// Call it when the shards have their tables.
  Checkpointer(Epoch& epoch, RunningJob& run, JobRecord& record);

  /// Calls `then` once a committed checkpoint has all that is counted now.
  void demand(Epoch::Change then);
  /// Begins one if it is wanted. Call it whenever the job's progress could be noted.
  void proceed();

 private:
  void set_timer();
  void capture(pb::Progress progress, std::optional<uint64_t> steps);
  void commit(pb::Checkpoint checkpoint);
  void prune();

  Epoch& epoch_;
  RunningJob& run_;
  JobRecord& record_;
  /// Until the next. It is short after a recovery, so that a job gets on between frequent faults.
  Seconds interval_;
  uint32_t taken_ = 0;
  bool busy_ = false;
  /// The job's revision and tasks when the last began.
  std::optional<uint64_t> revision_;
  uint32_t train_tasks_ = 0;
  std::vector<Epoch::Change> waiting_;
  std::vector<Epoch::Change> served_;
};

}  // namespace troupe
