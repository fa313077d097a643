#pragma once

// This folder lets actors on different nodes talk to each other as if they were in one process. It
// gives each node an actor handle, and carries Protobuf messages over the links of runtime/net.
// CAF's own remoting is not used.
//
// A message is routed by its type alone, so each type belongs to one role. When a connection ends,
// every request that is still open on it fails.

#include <map>
#include <mutex>
#include <typeindex>

#include "actors/core/caf.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// Gives a node's actors a handle for any node, including their own. A message sent to that handle
/// reaches the role there that takes its type. A remote handle stands for one connection. When the
/// connection ends, the actors that monitor the handle are told, and then its open requests fail.
/// Thread-safe.
class Switchboard {
 public:
  /// `transport` is null for a node that has no network.
  Switchboard(caf::actor_system& system, Transport* transport, uint64_t own_id,
              std::optional<Address> master);
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  ~Switchboard();

  /// Routes this node's messages of the protocol `Role` to `role`. An empty handle removes the
  /// route.
  template <class Role>
  void install(const Role& role) {
    install(typeid(Role), caf::actor_cast<caf::actor>(role));
  }
  /// Returns the actor that is installed for `Role`, or an empty handle if there is none. The actor
  /// may have ended.
  template <class Role>
  Role installed() const {
    return caf::actor_cast<Role>(installed(typeid(Role)));
  }
  /// These overloads of `install` and `installed` take the protocol's type as a value.
  void install(std::type_index role, caf::actor handle);
  caf::actor installed(std::type_index role) const;

  /// A function that sees each incoming request before any actor does, on a thread of the
  /// transport. It returns true if it takes care of the answer itself.
  using InlineHandler = std::function<bool(const Arrival&, const std::shared_ptr<Link>&)>;
  /// Starts accepting connections from other nodes.
  void serve(InlineHandler inline_handler);

  /// Returns a handle for `node`, and connects again if the last connection has ended. A `caller`
  /// other than 0 gets its own connections, which `hang_up` can close.
  caf::actor reach(const pb::NodeInfo& node, caf::actor_id caller = 0);
  /// Returns the link behind `reach`, for use without an actor. It is null for this node itself.
  std::shared_ptr<Link> link_to(const pb::NodeInfo& node, caf::actor_id caller);
  /// Returns a handle for the master's node, and connects again if the last connection has ended.
  caf::actor reach_master();
  /// Returns the handle of the node that a message from `sender` came from.
  caf::actor node_of(const caf::strong_actor_ptr& sender) const;

  /// Closes the connections of `caller`, which is how other nodes learn that it is gone.
  void hang_up(caf::actor_id caller);
  void hang_up_on_all();

 private:
  struct Connections;

  caf::actor dial(const Address& address, caf::actor_id caller);

  Transport* transport_;
  uint64_t own_id_;
  std::optional<Address> master_;
  caf::actor local_node_;
  std::shared_ptr<Connections> connections_;
};

}  // namespace troupe
