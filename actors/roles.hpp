#pragma once

#include <memory>

#include "actors/cluster/switchboard.hpp"
#include "actors/node_settings.hpp"
#include "actors/protocols.hpp"
#include "actors/worker.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

class Store;

/// What the roles of one process share.
struct Node {
  caf::actor_system& system;
  Host host;
  Threads threads;
  NodeSettings settings;
  Switchboard board;
  /// The shard sets it as it prepares, and the master prepares the trainer after that.
  std::weak_ptr<Store> store;

  Worker spawn_worker() const { return troupe::spawn_worker(system, threads); }
  template <class Role>
  Role reach(const pb::NodeInfo& other, caf::actor_id caller = 0) {
    return caf::actor_cast<Role>(board.reach(other, caller));
  }
};

/// Whom a feeder or trainer works for. Both are spawned anew for each job.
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

/// An actor that a node's messages go to. Destroying this ends it, with any pipe commands.
template <class Role>
class Installed {
 public:
  Installed(Node& node, Role role) : node_(node), role_(std::move(role)) {
    node_.board.install(role_);
  }
  Installed(const Installed&) = delete;
  Installed& operator=(const Installed&) = delete;
  ~Installed() {
    node_.board.install(Role());
    caf::anon_send_exit(role_, caf::exit_reason::kill);
  }

  const Role& get() const { return role_; }

 private:
  Node& node_;
  Role role_;
};

/// A node's actors, for as long as this lives. `transport` is null for a node that is alone.
class Roles {
 public:
  Roles(caf::actor_system& system, const Host& host, Threads threads, const NodeSettings& settings,
        Transport* transport);
  Roles(const Roles&) = delete;
  Roles& operator=(const Roles&) = delete;
  ~Roles();

  /// It must be on this node.
  const Master& master() const { return master_->get(); }

 private:
  std::shared_ptr<Node> node_;
  std::optional<Installed<KvDirectory>> directory_;
  std::optional<Installed<Master>> master_;
  std::optional<Installed<Member>> member_;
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

/// A `then` and a `fail` that pass what they get on to whoever asked.
template <class Reply>
auto deliver(Promise<Reply> promise) {
  return [promise](Reply reply) mutable { promise.deliver(std::move(reply)); };
}
template <class Reply>
auto refuse(Promise<Reply> promise) {
  return [promise](std::string message) mutable { promise.deliver(to_error(std::move(message))); };
}

inline constexpr const char* kOtherJob = "that job is over";

inline pb::Doing doing(std::string what) {
  pb::Doing reply;
  reply.set_what(std::move(what));
  return reply;
}

}  // namespace troupe
