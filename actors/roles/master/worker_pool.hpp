#pragma once

#include <deque>
#include <set>

#include "actors/roles/master/epoch.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

enum class Readiness { kNeeded, kAsked, kDone };

/// An epoch's feeders and trainers: it brings each into the job, and gives feeders their leases.
class WorkerPool {
 public:
  WorkerPool(Epoch& epoch, RunningJob& run) : epoch_(epoch), run_(run) {}

  /// Returns whether all are prepared. Trainers come after the tables, which come after a scan.
  bool prepare(bool trainers_too);
  /// Call it when a node has joined, or trainers can be prepared.
  void look_around() { stale_ = true; }
  /// Feeders get the job again, with what the scan found.
  void scan_ended();
  void lose(const pb::NodeInfo& node);
  bool is_left_out(NodeId node) const;

  void want_task(NodeId node, uint64_t feeder, const Promise<pb::Lease>& lease);
  void hand_out_tasks();
  /// Ends every feeder and trainer.
  void dismiss();

  /// From now on, a worker that cannot take the job is left out, and does not fail it.
  bool begun = false;
  /// The most that any partition has closed.
  uint32_t closed_passes = 0;

 private:
  /// How far a node with a feeder or a trainer has come into the job.
  struct WorkerState {
    Readiness feeder = Readiness::kNeeded;
    Readiness trainer = Readiness::kNeeded;
    /// Whether trainers have been told of its feeder.
    bool listed = false;
    /// The roles that have refused the job. They are asked again now and then.
    std::set<pb::Role> refusing;
    uint64_t feeder_number = 0;
  };

  void prepare_worker(const pb::NodeInfo& node, pb::Role role);
  void list_feeders(std::optional<NodeId> only_for = std::nullopt);
  void drop_wants(NodeId node);

  Epoch& epoch_;
  RunningJob& run_;
  std::map<NodeId, std::shared_ptr<WorkerState>> workers_;
  /// So that a report costs nothing that grows with the nodes.
  bool stale_ = true;
  bool all_prepared_ = false;
  std::deque<std::pair<NodeId, Promise<pb::Lease>>> wanting_tasks_;
};

/// What every role's Prepare has.
pb::Prepare preparation(const Epoch& epoch, const pb::Job& job, pb::Role role);

}  // namespace troupe
