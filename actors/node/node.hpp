#pragma once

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

/// What the roles of one process share.
struct Node {
  caf::actor_system& system;
  Host host;
  Threads threads;
  NodeSettings settings;
  Switchboard board;
  /// The shard sets it as it prepares, and the master prepares the trainer after that.
  std::atomic<std::weak_ptr<ParameterStore>> store = {};
  std::atomic<uint64_t> feeders_started = 0;
  /// On the master's node: the ledger, if it keeps one, and who writes it and commits saved models.
  std::shared_ptr<Ledger> ledger = {};
  Worker ledger_writer = {};
  std::shared_ptr<TreeLog> tree = std::make_shared<TreeLog>();

  /// So that the status shows it.
  SupervisorSpec shown(SupervisorSpec spec) const;
  Worker spawn_worker() const { return troupe::spawn_worker(system, threads); }
  template <class Role>
  Role reach(const pb::NodeInfo& other, caf::actor_id caller = 0) {
    return caf::actor_cast<Role>(board.reach(other, caller));
  }
};

/// Whom a feeder or trainer works for. Both are spawned anew for each epoch.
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

/// A node's actors under their supervisor. They begin to end when this is destroyed.
/// `transport` is null for a node that is alone.
class Roles {
 public:
  Roles(caf::actor_system& system, const Host& host, Threads threads, const NodeSettings& settings,
        Transport* transport);
  Roles(const Roles&) = delete;
  Roles& operator=(const Roles&) = delete;
  ~Roles();

  Switchboard& board() const { return node_->board; }
  /// One for each role that a node can have. It is empty if this one has not.
  std::vector<caf::actor> actors() const;

 private:
  std::shared_ptr<Node> node_;
  caf::actor root_;
};

/// For a node with all four roles and no other to talk to.
NodeSettings lone_node();

/// A `fail` for `ask` and `offload` that fails the job, unless it has left `stage` by then.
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

/// Has the scribe do `work`, if any, and commit the ledger, if there is one.
Chore ledger_chore(const Node& node, std::function<void()> work);

/// Then calls `then()` or `fail(message)`. Calls end in the order they were made.
template <class Self, class Then, class Fail>
void commit(Self* self, const Node& node, std::function<void()> work, Then then, Fail fail) {
  ask(
      self, node.ledger_writer, ledger_chore(node, std::move(work)),
      [then = std::move(then)](const pb::Ready&) { then(); }, std::move(fail));
}

inline constexpr const char* kOtherEpoch = "that job is over, or has gone on from a checkpoint";

inline pb::Doing doing(std::string what) {
  pb::Doing reply;
  reply.set_what(std::move(what));
  return reply;
}

}  // namespace troupe
