#pragma once

#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <functional>
#include <string>
#include <vector>

#include "runtime/supervision/restart_policy.hpp"

namespace troupe {

struct ChildSpec {
  std::string name;
  /// Spawns the child, each time. If it throws on a restart, that counts as another failure.
  std::function<caf::actor()> start;
  Restart restart = Restart::kPermanent;
  /// It is killed if it has not ended this long after it was told to.
  std::chrono::milliseconds time_to_stop{5000};
};

/// A child has failed unless it ended with CAF's `normal` or `user_shutdown`.
struct SupervisorSpec {
  std::string name;
  Strategy strategy = Strategy::kOneForOne;
  std::vector<ChildSpec> children = {};
  Intensity intensity = {};
  /// Is told, on the supervisor's turn, why a child has failed.
  std::function<void(const std::string& child, const std::string& why)> on_failure = {};
};

/// Starts the children in order, on this thread, and returns their supervisor. If one cannot be
/// started, the others are killed and its exception is passed on.
///
/// A supervisor that gives up stops its children and ends with an error, so its own supervisor
/// takes over. If it is killed, or its last handle is dropped, its children are killed.
caf::actor supervise(caf::actor_system& system, SupervisorSpec spec);

/// A supervisor as the child of another.
ChildSpec subtree(caf::actor_system& system, SupervisorSpec spec,
                  Restart restart = Restart::kPermanent);

/// Tells an actor to end. A supervisor first stops its children, one at a time from the last.
void shut_down(const caf::actor& actor);

}  // namespace troupe
