#pragma once

// Asking a node's actors from a thread that is none of theirs.

#include <caf/scoped_actor.hpp>

#include "actors/node/node.hpp"

namespace troupe {

/// Throws if there is no answer within a few seconds.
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
