#pragma once

#include "actors/roles/master/checkpointer.hpp"
#include "actors/roles/master/worker_pool.hpp"

namespace troupe {

/// The master's side of one epoch of a job: it sends what its RunningJob calls for. It runs in the
/// master's turns, and replies that come after it is destroyed are dropped.
///
/// There is one way to recover, whatever was lost: another driver goes on from the last checkpoint.
class JobDriver : public std::enable_shared_from_this<JobDriver> {
 public:
  /// Called once, with nothing if the job needs a new epoch. It may destroy the driver.
  using Done = std::function<void(const std::optional<pb::Summary>&)>;

  /// Throws if the job cannot start.
  JobDriver(const Epoch& epoch, pb::Plan plan, Done done);
  void start();

  /// Call it whenever a node has joined.
  void look_around();
  void lose(const pb::NodeInfo& node, const std::string& reason);
  void want_task(NodeId node, uint64_t feeder, const Promise<pb::Lease>& lease);
  void task_read(NodeId node, const pb::TaskRead& read);
  void report(const pb::Report& report);
  void failure(const pb::Failure& failure);
  /// Calls `then(taken)` once all that is trained so far is in a checkpoint, or that cannot be.
  void checkpoint(std::function<void(bool)> then);
  /// Calls `then()` once the job does not wait for the shards to load, or the epoch is over.
  void when_tables_are_ready(std::function<void()> then);
  /// So that another goes on from the last checkpoint.
  void end_epoch();
  /// Ends the job at once, and saves nothing.
  void abort(const std::string& why);

  uint64_t epoch() const { return epoch_.number; }
  const RunningJob& run() const { return run_; }
  /// The nodes or files that the job lacks, in words. Empty if none.
  std::string missing() const;
  /// Such as "working".
  std::string state_of(NodeId node) const;

 private:
  enum class Phase { kWaiting, kCheckpointing, kOpen, kClosing };

  void update(const Epoch::Change& change);
  void proceed();
  void prepare_shards();
  void shards_prepared(const std::vector<pb::Prepared>& replies);
  void begin_stage();
  void save_partition(pb::Lease lease);
  void end_stage();
  void advance();
  void fail(const std::string& message);
  void finish(const std::optional<pb::Summary>& summary);

  Epoch epoch_;
  std::optional<JobRecord>& record_;
  Done done_;
  bool resumed_;
  RunningJob run_;
  WorkerPool workers_{epoch_, run_};
  std::optional<Checkpointer> checkpointer_;
  std::deque<std::function<void(bool)>> awaiting_checkpoint_;
  std::function<void()> awaiting_tables_;

  bool logged_ = false;
  bool gathered_ = false;
  bool wants_checkpoint_;
  Readiness tables_ = Readiness::kNeeded;
  Phase phase_ = Phase::kWaiting;
};

}  // namespace troupe
