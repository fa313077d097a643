#pragma once

#include <caf/actor_proxy.hpp>
#include <caf/make_actor.hpp>

#include "actors/core/caf.hpp"

namespace troupe {

/// The base of actor handles that have no mailbox. Their `enqueue` handles a message at once, on
/// the sender's thread.
class Proxy : public caf::actor_proxy {
 public:
  using actor_proxy::actor_proxy;
  void kill_proxy(caf::execution_unit* unit, caf::error reason) final {
    cleanup(std::move(reason), unit);
  }
};

template <class Kind, class... Arguments>
caf::actor make_proxy(caf::actor_system& system, Arguments&&... arguments) {
  caf::actor_config config;
  return caf::make_actor<Kind, caf::actor>(system.next_actor_id(), system.node(), &system, config,
                                           std::forward<Arguments>(arguments)...);
}

/// Returns the proxy behind `handle`, or null if it is not a `Kind`.
template <class Kind>
Kind* as(const caf::actor& handle) {
  return dynamic_cast<Kind*>(caf::actor_cast<caf::abstract_actor*>(handle));
}

inline void answer_request(const caf::strong_actor_ptr& asker, caf::message_id request,
                           caf::message reply) {
  asker->enqueue(nullptr, request.response_id(), std::move(reply), nullptr);
}

}  // namespace troupe
