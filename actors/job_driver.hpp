#pragma once

#include <deque>

#include "actors/roles.hpp"
#include "runtime/cluster/roster.hpp"
#include "runtime/tasks/job_run.hpp"

namespace troupe {

/// What a master keeps from one job to the next.
struct Cluster {
  Roster roster;
  std::map<NodeId, caf::actor> handles = {};
  /// The job whose finished tables the shards hold.
  std::optional<pb::Job> tables = {};

  template <class Role>
  Role reach(NodeId node) const {
    return caf::actor_cast<Role>(handles.at(node));
  }
};

/// Adds which node a message is from, unless there is only one.
std::string with_origin(const std::string& message, const pb::NodeInfo& node);

/// The master's side of one job: it sends what its JobRun calls for. It runs in the master's turns,
/// and replies that come after it is destroyed are dropped.
class JobDriver : public std::enable_shared_from_this<JobDriver> {
 public:
  /// Throws if the job cannot start. `done` is called once, and may destroy this.
  JobDriver(Master::pointer self, Node& node, Cluster& cluster, pb::Plan plan, uint64_t epoch,
            std::function<void(const pb::Summary&)> done);

  /// Call it at first, and whenever a node has joined.
  void look_around();
  void lose(const pb::NodeInfo& node, const std::string& reason);
  void want_task(NodeId node, const Promise<pb::Lease>& lease);
  void task_read(const pb::TaskRead& read);
  void report(const pb::Report& report);
  void failure(const pb::Failure& failure);
  /// Ends the job at once, and saves nothing.
  void abort(const std::string& why);

  const JobRun& run() const { return run_; }
  /// The nodes or files that the job lacks, in words. Empty if none.
  std::string missing() const;
  /// Such as "working".
  std::string state_of(NodeId node) const;

 private:
  enum class Step { kNeeded, kAsked, kDone };
  /// How far a node with a feeder or a trainer has come into the job.
  struct Hand {
    Step feeder = Step::kNeeded;
    Step trainer = Step::kNeeded;
    /// Whether trainers have been told of its feeder.
    bool listed = false;
    bool left_out = false;
  };

  void update(const std::function<void()>& change);
  std::function<void(const std::function<void()>&)> later();
  pb::Prepare preparation(pb::Role role) const;
  bool prepare_workers();
  void prepare_worker(const pb::NodeInfo& node, pb::Role role);
  void list_feeders(std::optional<NodeId> only_for = std::nullopt);
  template <class Reply, class Request>
  void ask_shards(const Request& request, std::function<void()> then);
  void prepare_shards();
  void proceed();
  void hand_out_tasks();
  bool give_task(NodeId node, const Promise<pb::Lease>& promise);
  void save_partition(pb::Lease lease);
  void end_stage();
  void advance();
  void fail(const std::string& message);
  void finish();

  Master::pointer self_;
  Node& node_;
  Cluster& cluster_;
  uint64_t epoch_;
  std::function<void(const pb::Summary&)> done_;
  JobRun run_;
  std::shared_ptr<void> output_claim_;
  Worker committer_;

  bool gathered_ = false;
  bool begun_ = false;
  Step stage_ = Step::kNeeded;
  Step tables_ = Step::kNeeded;
  std::vector<pb::NodeInfo> shards_;
  std::map<NodeId, std::shared_ptr<Hand>> workers_;
  std::deque<std::pair<NodeId, Promise<pb::Lease>>> wanting_tasks_;
};

}  // namespace troupe
