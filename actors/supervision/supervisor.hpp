#pragma once

// This folder holds supervisors in the style of Erlang/OTP: actors that start other actors, and
// restart them when they end. The RestartPolicy of runtime/supervision decides what to restart and
// when, and the supervisor carries that out.
//
// Children are started in order and stopped in reverse order, and they are killed if their
// supervisor dies.

#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <functional>
#include <string>
#include <vector>

#include "runtime/supervision/restart_policy.hpp"

namespace troupe {

struct ChildSpec {
  std::string name;
  /// Spawns the child, at first and on every restart. An exception during a restart counts as
  /// another failure of the child.
  std::function<caf::actor()> start;
  Restart restart = Restart::kPermanent;
  /// The child is killed if it has not ended this long after it was told to stop.
  std::chrono::milliseconds time_to_stop{5000};
};

/// Describes a supervisor and its children. A child counts as failed unless it ended with CAF's
/// exit reason `normal` or `user_shutdown`.
struct SupervisorSpec {
  std::string name;
  Strategy strategy = Strategy::kOneForOne;
  std::vector<ChildSpec> children = {};
  Intensity intensity = {};
  /// The supervisor's actor calls this function whenever a child has failed.
  std::function<void(const std::string& child, const std::string& why)> on_failure = {};
};

/// Starts the children in order, on the calling thread, and returns their supervisor. If a child
/// cannot be started, the others are killed and the exception is passed on.
///
/// A supervisor that gives up stops its children and ends with an error, so that its own supervisor
/// takes over. If a supervisor is killed, or its last handle is dropped, its children are killed.
caf::actor supervise(caf::actor_system& system, SupervisorSpec spec);

/// Describes a supervisor as the child of another supervisor.
ChildSpec subtree(caf::actor_system& system, SupervisorSpec spec,
                  Restart restart = Restart::kPermanent);

/// Tells an actor to end. A supervisor first stops its children, one at a time and in reverse
/// order.
void shut_down(const caf::actor& actor);

}  // namespace troupe
