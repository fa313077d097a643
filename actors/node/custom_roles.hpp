#pragma once

// This header lets a program add its own roles to troupe's nodes. See docs/cpp.md.

#include <typeindex>

#include "actors/node/node.hpp"
#include "actors/remoting/wire_types.hpp"

namespace troupe {

/// Gives a custom role access to the node that it runs on. It is cheap to copy, and thread-safe.
class RoleContext {
 public:
  explicit RoleContext(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  caf::actor_system& system() const { return node_->system; }
  /// Returns the node's disk and clock, which a simulation replaces with its own.
  const Host& host() const { return node_->host; }
  /// Returns the HOST:PORT of this node.
  const std::string& address() const { return node_->settings.info.address(); }
  /// Returns the HOST:PORT of the master's node.
  std::string master() const;
  const Security& security() const { return node_->settings.security; }
  /// Returns the value that --role-option NAME=VALUE gave for `name`, or `otherwise`.
  std::string option(const std::string& name, const std::string& otherwise = "") const;
  /// Starts a worker, to which the role can pass slow work with `offload`.
  Worker spawn_worker() const { return node_->spawn_worker(); }

  /// Asks the master which nodes have `role` now. Then calls `then(std::vector<Protocol>)` with a
  /// handle for each of them, or `fail(message)`. A handle stands for one connection, so call
  /// `find` again once a request on it has failed.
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

/// A role that the program has added with `add_role`.
struct OwnRole {
  std::string name;
  std::type_index protocol;
  std::function<caf::actor(const RoleContext&)> spawn;
};

const std::vector<OwnRole>& own_roles();
/// Does the work of `add_role`. Throws a UsageError if the name is invalid, or if another role
/// already has that name, that protocol or one of its request types.
void add_own_role(OwnRole role, const std::vector<WireType>& types);

/// Adds the role `name` to those that this program's nodes can have. A node with the role calls
/// `spawn` when it starts, and again whenever the actor has ended. Messages are routed by their
/// type, so no two roles may take the same type. Call `add_role` before any node is started.
template <class Protocol>
void add_role(std::string name, std::function<Protocol(const RoleContext&)> spawn) {
  add_own_role(
      {std::move(name), typeid(Protocol),
       [spawn](const RoleContext& node) { return caf::actor_cast<caf::actor>(spawn(node)); }},
      wire_types_of(static_cast<Protocol*>(nullptr)));
}

}  // namespace troupe
