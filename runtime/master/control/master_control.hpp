#pragma once

// This folder holds all that the master decides: who may join, which job runs, what each node is
// asked next, and when a checkpoint counts. Events come in as calls of MasterControl, and messages,
// timers and disk work go out through master_io.hpp, so none of it needs an actor. Everything here
// runs on one thread at a time, and never waits for the disk or the network.

#include "runtime/master/control/job_scheduler.hpp"

namespace troupe {

/// The master without its actor. It has one method for each message that the master takes.
class MasterControl {
 public:
  /// When a job has made no progress for this long, the master logs what each node is doing. It
  /// repeats that at the same interval.
  static constexpr std::chrono::seconds kStallWarning{30};

  explicit MasterControl(MasterContext context);
  MasterControl(const MasterControl&) = delete;
  MasterControl& operator=(const MasterControl&) = delete;

  /// Clients submit, cancel, checkpoint and resize through the scheduler.
  JobScheduler& jobs() { return jobs_; }
  /// Returns which shards hold a model, and for which job and epoch. It is empty if they hold none.
  const std::optional<pb::Live>& live() const { return membership_.live; }
  pb::ClusterStatus status(const pb::StatusRequest& request) const;
  /// Stops the jobs, calls `then`, and tells every launcher and node to exit.
  void stop(const Callback& then);

  void join(const pb::NodeInfo& node, const std::shared_ptr<Peer>& peer,
            const Membership::OnWelcome& welcome);
  /// Forgets a client, launcher or node. Call it when the connection of any watched peer has ended.
  void lose_peer(PeerId peer, const std::string& reason);
  void hear(PeerId sender, pb::Vitals vitals);
  void hear(const std::shared_ptr<Peer>& launcher, const pb::Launched& launched);

  /// Passes a feeder's request for a task to the running job. `answer` gets nullopt if the request
  /// is from another epoch, or not from a member of the cluster.
  void lease(PeerId sender, const pb::LeaseRequest& request, const OnLease& answer);
  /// These three pass a worker's news to the running job. News from another epoch is ignored.
  void task_read(PeerId sender, const pb::TaskRead& read);
  pb::Pace finished(PeerId sender, const pb::Finished& finished);
  void failure(PeerId sender, pb::Failure failure);

 private:
  JobDriver* driver() const { return jobs_.driver(); }
  bool is_running(uint64_t epoch) const {
    return driver() != nullptr && epoch == driver()->epoch();
  }
  /// The node that `sender` is, if it is a member and `epoch` is the running one.
  std::optional<NodeId> node_in(uint64_t epoch, PeerId sender) const {
    return is_running(epoch) ? membership_.find(sender) : std::nullopt;
  }
  void add_health(pb::ClusterStatus& status) const;
  void joined(const pb::NodeInfo& node);
  void left(const pb::NodeInfo& node, const std::string& reason);
  /// Asks every node what it is doing, and passes each answer to `then`.
  void ask_nodes(const std::function<void(const pb::NodeInfo&, const pb::Doing&)>& then);
  /// Finds out why a silent job is silent, so that the status can tell once the job is stalled.
  void look_into_silence();
  void warn_of_stall();

  MasterContext context_;
  Membership membership_;
  /// The level for routine events, such as a node joining. A process that runs alone hides them.
  spdlog::level::level_enum event_level_;
  JobScheduler jobs_{context_, membership_, event_level_};
  std::map<PeerId, std::shared_ptr<Peer>> launchers_;
};

}  // namespace troupe
