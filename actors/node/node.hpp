#pragma once

// This folder holds what the roles of one process share: the node's settings, its connections to
// other nodes, and the custom roles that the program has added. It declares the functions that
// spawn the built-in roles, which actors/roles defines.
//
// A role gets the disk, the clock and the network only from its Node. That is why the same roles
// can run on a real machine and in the simulator.

#include <atomic>
#include <memory>

#include "actors/core/protocols.hpp"
#include "actors/core/worker.hpp"
#include "actors/node/node_settings.hpp"
#include "actors/remoting/switchboard.hpp"
#include "actors/supervision/supervisor.hpp"
#include "runtime/host/host.hpp"
#include "runtime/net/node_info.hpp"
#include "runtime/supervision/tree_log.hpp"

namespace troupe {

class Ledger;
class ParameterStore;
class ShardThreads;

/// The state that the roles of one process share.
struct Node {
  caf::actor_system& system;
  Host host;
  Threads threads;
  NodeSettings settings;
  Switchboard board;
  /// The parameters of this node's shard, for a trainer in the same process to use directly. The
  /// shard sets it as it prepares for a job, and the master prepares the trainer only after that.
  std::atomic<std::weak_ptr<ParameterStore>> store = {};
  /// The threads of this node's shard, while it has one. They take every PushPull. The network's
  /// threads share the slot, and may outlive the node.
  using ShardSlot = std::atomic<std::weak_ptr<ShardThreads>>;
  std::shared_ptr<ShardSlot> shard = std::make_shared<ShardSlot>();
  std::atomic<uint64_t> feeders_started = 0;
  /// The master's ledger. It is null on other nodes, and on a master that has no state folder.
  std::shared_ptr<Ledger> ledger = {};
  /// The worker that writes the ledger and commits saved models. Only the master's node has one.
  Worker ledger_writer = {};
  /// If set, this makes the trainer's workers. The simulator uses it to give their work a duration.
  std::function<Worker()> training_workers = {};
  std::shared_ptr<TreeLog> tree = std::make_shared<TreeLog>();

  /// Returns `spec`, changed so that its children and their failures appear in the node's status.
  SupervisorSpec shown(SupervisorSpec spec) const;
  Worker spawn_worker() const { return troupe::spawn_worker(system, threads); }
  Worker spawn_training_worker() const {
    return training_workers ? training_workers() : spawn_worker();
  }
  /// Returns a handle for `Role` on the node `other`. See Switchboard::reach for `caller`.
  template <class Role>
  Role reach(const pb::NodeInfo& other, caf::actor_id caller = 0) {
    return caf::actor_cast<Role>(board.reach(other, caller));
  }
};

/// Tells a feeder or trainer which node, master and epoch it works for. Feeders and trainers are
/// spawned anew for each epoch.
struct Assignment {
  std::shared_ptr<Node> node;
  Master master;
  uint64_t epoch;
};

Master spawn_master(const std::shared_ptr<Node>& node);
Member spawn_member(const std::shared_ptr<Node>& node);
Shard spawn_shard(const std::shared_ptr<Node>& node);
Feeder spawn_feeder(const Assignment& assignment);
Trainer spawn_trainer(const Assignment& assignment);
KvDirectory spawn_kv_directory(const std::shared_ptr<Node>& node);
KvShard spawn_kv_shard(const std::shared_ptr<Node>& node);
TaskMaster spawn_task_master(const std::shared_ptr<Node>& node);
CacheNode spawn_cache(const std::shared_ptr<Node>& node);

/// Starts a node's actors under their supervisor. Destroying it tells them to end, but does not
/// wait for them. `transport` is null for a node that has no network.
class Roles {
 public:
  Roles(caf::actor_system& system, const Host& host, Threads threads, const NodeSettings& settings,
        Transport* transport, std::function<Worker()> training_workers = {});
  Roles(const Roles&) = delete;
  Roles& operator=(const Roles&) = delete;
  ~Roles();

  Switchboard& board() const { return node_->board; }
  /// Returns a handle for each role that a node can have. The handle is empty if this node does not
  /// have the role.
  std::vector<caf::actor> actors() const;

 private:
  std::shared_ptr<Node> node_;
  caf::actor root_;
};

/// Returns the settings of a node that is master, shard, feeder and trainer at once, and talks to
/// no other node.
NodeSettings lone_node();

/// Returns a `fail` for `ask` and `offload` that tells the master to fail the job. If `stage` is
/// given, the master ignores the failure once the job has left that stage.
template <class Self>
auto fail_job(Self* self, const Assignment& job, std::optional<uint32_t> stage = std::nullopt) {
  return [self, master = job.master, epoch = job.epoch, stage](std::string message) {
    pb::Failure failure;
    failure.set_message(std::move(message));
    failure.set_epoch(epoch);
    if (stage) failure.set_stage(*stage);
    tell(self, master, std::move(failure));
  };
}

/// Returns a Chore for the ledger writer. It calls `work`, unless that is empty, and then commits
/// the ledger, if the node has one.
Chore ledger_chore(const Node& node, std::function<void()> work);

/// Has the ledger writer call `work` and commit the ledger. Afterwards `self` calls `then()` or
/// `fail(message)`. Commits finish in the order in which they were requested.
template <class Self, class Then, class Fail>
void commit(Self* self, const Node& node, std::function<void()> work, Then then, Fail fail) {
  ask(
      self, node.ledger_writer, ledger_chore(node, std::move(work)),
      [then = std::move(then)](const pb::Ready&) { then(); }, std::move(fail));
}

/// The refusal for a request that belongs to another epoch than the current one.
inline constexpr const char* kOtherEpoch = "that job is over, or has gone on from a checkpoint";

inline pb::Doing doing(std::string what) {
  pb::Doing reply;
  reply.set_what(std::move(what));
  return reply;
}

}  // namespace troupe
