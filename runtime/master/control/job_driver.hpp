#pragma once

#include "runtime/master/control/checkpointer.hpp"
#include "runtime/master/control/folder_mark.hpp"
#include "runtime/master/control/stream_driver.hpp"
#include "runtime/master/control/worker_pool.hpp"

namespace troupe {

/// Runs one epoch of a job: it prepares the nodes, opens and closes the stages, and has checkpoints
/// taken. Replies that come after the epoch has ended are dropped.
///
/// There is one way to recover, whatever was lost: another driver goes on from the last checkpoint.
class JobDriver : public std::enable_shared_from_this<JobDriver> {
 public:
  /// At most this many calls of `checkpoint` wait at a time. Further ones get `false` at once.
  static constexpr size_t kMaxCheckpointRequests = 1024;

  /// The callback that the driver calls once, when the epoch ends. It gets the job's summary, or
  /// nullopt if the job needs a new epoch. It may destroy the driver.
  using Done = std::function<void(const std::optional<pb::Summary>&)>;

  /// `saved` is called whenever the current stage has committed a model. Throws if the job cannot
  /// start.
  JobDriver(const Epoch& epoch, pb::Plan plan, Done done, Callback saved);
  /// Commits the epoch's number to the ledger. No node is given the job before that is done.
  void start();

  void node_joined();
  void lose(const pb::NodeInfo& node, const std::string& reason);
  void want_task(NodeId node, uint64_t feeder, const OnLease& answer);
  void task_read(NodeId node, const pb::TaskRead& read);
  /// Counts a feeder's report, and returns the pace for its next one.
  pb::Pace report(NodeId node, const pb::Finished& finished);
  void failure(const pb::Failure& failure);
  /// Calls `then(true)` once all that is trained so far is in a checkpoint, or `then(false)` if no
  /// such checkpoint can be taken.
  void checkpoint(std::function<void(bool)> then);
  /// Calls `then` once the job is not waiting for the shards to load, or the epoch is over. Only
  /// one call may wait at a time.
  void when_tables_are_ready(Callback then);
  /// Ends this epoch. The job resumes from its last checkpoint in a new one.
  void end_epoch();
  /// Ends the job at once, and saves nothing.
  void abort(const std::string& why);

  uint64_t epoch() const { return epoch_.number; }
  const RunningJob& running() const { return running_; }
  pb::Status status() const;
  /// The nodes or files that the job lacks, in words. It is empty if the job lacks nothing.
  std::string missing() const;
  /// What the status shows for a node: "working", "waiting" or "left out".
  std::string state_of(NodeId node) const;

 private:
  /// The phases of the current stage, in order: it waits for nodes, then perhaps for a checkpoint,
  /// then it is open, and last it is being closed.
  enum class Phase { kWaiting, kCheckpointing, kOpen, kClosing };

  /// Changes the job's state, and then does whatever that has made possible. An exception fails the
  /// job.
  void update(const Callback& change);
  void proceed();
  /// Returns true if the output folder has the mark that shards on other nodes look for, or needs
  /// none. Otherwise it asks for the mark to be made, unless it has already, and returns false.
  bool mark_output();
  void prepare_shards();
  /// Returns whether the shards have all loaded the same starting model, or none. If not, they are
  /// asked again. Throws if that has happened too often, or if the model does not suit the job.
  bool accept_starting_model(const std::vector<pb::Prepared>& replies);
  void shards_prepared(const std::vector<pb::Prepared>& replies);
  void begin_stage();
  /// Does what a stream must do next, while it is at a round that has not begun.
  void go_on_with_stream();
  void save_partition(pb::Lease lease);
  /// Counts a shard's answer to a save. A save that has failed fails the job only with the last
  /// answer, so that no shard is still writing when the partial files are removed.
  void close_save();
  void end_stage();
  void advance();
  void fail(const std::string& message);
  void finish(const std::optional<pb::Summary>& summary);
  bool has_failed() const { return running_.results().has_failed(); }

  Epoch epoch_;
  std::optional<JobRecord>& record_;
  /// The callback for the end of the epoch. It is empty once the epoch is over.
  Done done_;
  Callback saved_;
  bool resumed_;
  RunningJob running_;
  WorkerPool workers_{epoch_, running_};
  BadRowWriter bad_rows_{epoch_, running_.results()};
  FolderMark output_mark_{epoch_.context};
  /// The checkpointer exists once the shards have their tables, and only if the master keeps state.
  std::optional<Checkpointer> checkpointer_;
  /// It exists only if the job trains on a stream.
  std::optional<StreamDriver> stream_;
  std::deque<std::function<void(bool)>> awaiting_checkpoint_;
  Callback awaiting_tables_;
  uint32_t mixed_loads_ = 0;
  uint32_t open_saves_ = 0;
  std::optional<std::string> save_failure_;

  /// Whether the epoch's number has been committed.
  bool committed_ = false;
  /// Whether all the nodes that the job needs to start have been there at one time.
  bool gathered_ = false;
  /// Whether the next stage must wait for a checkpoint before it opens.
  bool wants_checkpoint_;
  Readiness marked_ = Readiness::kNeeded;
  Readiness tables_ = Readiness::kNeeded;
  Phase phase_ = Phase::kWaiting;
};

}  // namespace troupe
