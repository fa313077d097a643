#pragma once

// This header lets a thread that is not an actor send requests to a node's actors.

#include <caf/scoped_actor.hpp>

#include "actors/node/node.hpp"

namespace troupe {

/// Sends `request` to `target`, and blocks until the reply arrives. Throws if the request fails, or
/// is not answered within three seconds.
template <class Reply, class Target, class Request>
Reply ask_and_wait(caf::actor_system& system, const Target& target, Request request) {
  const caf::scoped_actor self(system);
  Reply reply;
  self->request(target, std::chrono::seconds(3), std::move(request))
      .receive([&](Reply& answer) { reply = std::move(answer); },
               [&](const caf::error& error) { throw Error("{}", to_message(system, error)); });
  return reply;
}

inline pb::ClusterStatus health_of(caf::actor_system& system, const Roles& roles) {
  return ask_and_wait<pb::ClusterStatus>(
      system, caf::actor_cast<Master>(roles.board().reach_master()), request_for_health());
}

}  // namespace troupe
