#pragma once

#include "runtime/master/control/bad_row_writer.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

/// Takes an epoch's checkpoints, one at a time: on a timer, on demand, and when tasks are added.
///
/// The master's progress is noted first, and the partitions are copied after that. So the copies
/// have applied every run that the progress counts, and perhaps more. They drop those extra runs
/// when they come again. A checkpoint goes into the ledger only when every shard has written its
/// part, and the bad rows that it counts are in their file.
class Checkpointer {
 public:
  /// Is told of a committed checkpoint, and gets the time at which that began.
  using Listener = std::function<void(Time began)>;

  /// Construct the checkpointer only after the shards have their tables.
  Checkpointer(const Epoch& epoch, RunningJob& running, JobRecord& record, BadRowWriter& bad_rows,
               Listener listener = {});

  /// Calls `then` once a committed checkpoint has all that is counted now.
  void demand(Callback then);
  /// Begins a checkpoint if one is wanted. Call it whenever the job's progress could be noted.
  void proceed();

 private:
  void set_timer();
  void capture(pb::Progress progress, std::optional<uint64_t> steps);
  void commit(pb::Checkpoint checkpoint);
  void prune();

  const Epoch& epoch_;
  RunningJob& running_;
  JobRecord& record_;
  BadRowWriter& bad_rows_;
  Listener listener_;
  Time began_;
  /// The time until the next checkpoint. It starts short after a recovery and then doubles, so that
  /// a job makes progress even between frequent faults.
  Seconds interval_;
  uint32_t taken_ = 0;
  bool busy_ = false;
  /// The job's revision and its number of training tasks when the last checkpoint began.
  std::optional<uint64_t> revision_;
  uint32_t train_tasks_ = 0;
  /// The demands that wait for the next checkpoint, and those that the one under way will meet.
  std::vector<Callback> waiting_;
  std::vector<Callback> served_;
};

}  // namespace troupe
