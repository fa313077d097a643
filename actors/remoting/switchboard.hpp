#pragma once

#include <map>
#include <mutex>
#include <typeindex>

#include "actors/core/caf.hpp"
#include "runtime/net/link.hpp"

namespace troupe {

/// Gives a node's actors a handle for any node, their own included. What is sent to it reaches the
/// role there that takes its type. A remote handle stands for one connection: when that ends, the
/// handle's monitors are told, and then its requests fail. Thread-safe.
class Switchboard {
 public:
  /// `transport` is null for a node that is alone.
  Switchboard(caf::actor_system& system, Transport* transport, uint64_t own_id,
              std::optional<Address> master);
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  ~Switchboard();

  /// Makes `role` the one that this node's messages go to. An empty handle removes it.
  template <class Role>
  void install(const Role& role) {
    install(typeid(Role), caf::actor_cast<caf::actor>(role));
  }
  /// Empty if there is none. It may have ended.
  template <class Role>
  Role installed() const {
    return caf::actor_cast<Role>(installed(typeid(Role)));
  }
  /// The same by the protocol's type.
  void install(std::type_index role, caf::actor handle);
  caf::actor installed(std::type_index role) const;

  /// It sees each request first, on the transport's thread, and returns whether it has answered.
  using InlineHandler = std::function<bool(const Arrival&, Link&)>;
  /// Lets other nodes in.
  void serve(InlineHandler inline_handler);

  /// These connect anew if the last connection has ended. A `caller` other than 0 gets connections
  /// of its own.
  caf::actor reach(const pb::NodeInfo& node, caf::actor_id caller = 0);
  caf::actor reach_master();
  /// The node that a message came from.
  caf::actor node_of(const caf::strong_actor_ptr& sender) const;

  /// Closes a caller's connections, which is how other nodes learn that it is gone.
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
