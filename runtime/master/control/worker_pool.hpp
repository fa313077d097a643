#pragma once

#include <deque>
#include <set>

#include "runtime/master/control/allowances.hpp"
#include "runtime/master/control/epoch.hpp"
#include "runtime/master/control/report_pace.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

/// Answers a feeder's request for a task. The argument is nullopt if the feeder or its epoch is
/// outdated.
using OnLease = std::function<void(std::optional<pb::Lease>)>;

/// An epoch's feeders and trainers. It brings each into the job, and gives feeders their leases.
class WorkerPool {
 public:
  WorkerPool(const Epoch& epoch, RunningJob& running) : epoch_(epoch), running_(running) {}

  /// Sends the job to every feeder that does not have it yet. If `trainers_too` is set, it does the
  /// same for trainers. Returns whether all have answered, not counting workers that the job goes
  /// on without because they refused it.
  bool prepare(bool trainers_too);
  /// Makes the next `prepare` go through the nodes. Call it when one has joined, or when trainers
  /// can be prepared.
  void recheck_nodes() { stale_ = true; }
  /// Makes the next `prepare` send feeders the job again, with what the scan found.
  void scan_ended();
  void lose(const pb::NodeInfo& node);
  /// Whether the node has refused the job, which goes on without it.
  bool is_left_out(NodeId node) const;

  /// Queues a request for a task. A higher `feeder` number than before means that the node's feeder
  /// has restarted, so the last one's requests and leases end.
  void want_task(NodeId node, uint64_t feeder, const OnLease& answer);
  void hand_out_tasks();
  /// Whether the node's leases belong to its feeder with this number, and not to a later one.
  bool is_current(NodeId node, uint64_t feeder) const;
  /// Returns how much a feeder may gather now before it reports.
  pb::Pace pace() const;
  /// Tells each trainer whose part of the limit on runs in flight has changed.
  void tell_allowances();
  /// From now on, moves the allowances to other trainers whenever the job has stood still for a
  /// while. A trainer that cannot reach a feeder then does not hold the job up.
  void watch_for_stalls();
  const Allowances& allowances() const { return allowances_; }
  /// Ends every feeder and trainer.
  void dismiss();

  /// Whether the job has begun. Until then, a worker that refuses the job makes it fail.
  /// Afterwards, a new worker that refuses is only left out.
  bool begun = false;
  /// The highest pass that any partition had closed when the epoch began.
  uint32_t closed_passes = 0;

 private:
  /// How far a node's feeder and trainer are in being prepared for the job.
  struct WorkerState {
    Readiness feeder = Readiness::kNeeded;
    Readiness trainer = Readiness::kNeeded;
    /// Whether trainers have been told of this node's feeder.
    bool listed = false;
    /// The roles that have refused the job. They are asked again now and then.
    std::set<pb::Role> refusing;
    uint64_t feeder_number = 0;
  };

  void prepare_worker(const pb::NodeInfo& node, pb::Role role);
  /// Sends the list of feeders to every prepared trainer or, if `only_for` is given, only to that
  /// node's trainer.
  void list_feeders(std::optional<NodeId> only_for = std::nullopt);
  void drop_requests(NodeId node);
  /// Returns the job's progress if the allowances depend on it, as in async and geo training.
  std::optional<TrainingProgress> training_progress() const;

  const Epoch& epoch_;
  RunningJob& running_;
  Allowances allowances_;
  std::map<NodeId, std::shared_ptr<WorkerState>> workers_;
  /// The number of feeders that trainers have been told of.
  size_t feeders_ = 0;
  /// Whether `prepare` must go through the nodes again. `prepare` runs for every report, and this
  /// flag keeps a report from costing more in a larger cluster.
  bool stale_ = true;
  bool all_prepared_ = false;
  /// Open requests for tasks, oldest first. A feeder has at most one for each of its readers.
  std::deque<std::pair<NodeId, OnLease>> task_requests_;
};

/// Makes a Prepare with the fields that every role needs.
pb::Prepare preparation(const Epoch& epoch, const pb::Job& job, pb::Role role);

}  // namespace troupe
