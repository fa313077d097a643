#pragma once

// Roles that a program adds; see docs/cpp.md.

#include <typeindex>

#include "actors/node/node.hpp"
#include "actors/remoting/wire_types.hpp"

namespace troupe {

/// What a role may use of its node. It is cheap to copy, and thread-safe.
class RoleContext {
 public:
  explicit RoleContext(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  caf::actor_system& system() const { return node_->system; }
  /// The disk and the clock, which a simulation replaces.
  const Host& host() const { return node_->host; }
  /// HOST:PORT of this node, and of the master's.
  const std::string& address() const { return node_->settings.info.address(); }
  std::string master() const;
  const Security& security() const { return node_->settings.security; }
  /// As given by --role-option NAME=VALUE.
  std::string option(const std::string& name, const std::string& otherwise = "") const;
  /// For `offload`.
  Worker spawn_worker() const { return node_->spawn_worker(); }

  /// Calls `then(std::vector<Protocol>)` with a handle for each node that has the role now, or
  /// `fail(message)`. A handle stands for one connection: once a request fails, find it again.
  template <class Protocol, class Self, class Then, class Fail>
  void find(Self* self, const std::string& role, Then then, Fail fail) const {
    ask(
        self, caf::actor_cast<Master>(node_->board.reach_master()), request_for_nodes(),
        [=, node = node_](const pb::ClusterStatus& status) mutable {
          std::vector<Protocol> found;
          for (const pb::NodeInfo& other : nodes_with(role, status))
            found.push_back(node->reach<Protocol>(other));
          then(std::move(found));
        },
        std::move(fail));
  }

 private:
  std::shared_ptr<Node> node_;
};

struct OwnRole {
  std::string name;
  std::type_index protocol;
  std::function<caf::actor(const RoleContext&)> spawn;
};

const std::vector<OwnRole>& own_roles();
void add_own_role(OwnRole role, const std::vector<WireType>& types);

/// Lets nodes of this program have the role `name`. Such a node calls `spawn` as it starts, and
/// again whenever the actor has ended. Messages go to a role by their type, so no two roles may
/// take the same. Call it before any node is started.
template <class Protocol>
void add_role(std::string name, std::function<Protocol(const RoleContext&)> spawn) {
  add_own_role(
      {std::move(name), typeid(Protocol),
       [spawn](const RoleContext& node) { return caf::actor_cast<caf::actor>(spawn(node)); }},
      wire_types_of(static_cast<Protocol*>(nullptr)));
}

}  // namespace troupe
