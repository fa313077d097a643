#pragma once

#include <caf/actor_registry.hpp>
#include <memory>
#include <system_error>

#include "actors/core/caf.hpp"

namespace troupe {

/// Spawns `behavior(argument)` as an actor with a thread of its own. Throws std::system_error if no
/// thread can be started.
///
/// After that failure CAF 0.17 never destroys the actor, and would wait for it when the system
/// ends. So the actor is taken out of CAF's counts, and made to let go of its argument.
template <class Behavior, class Argument>
auto spawn_on_own_thread(caf::actor_system& system, Behavior behavior,
                         const std::shared_ptr<Argument>& argument) {
  const auto owner = std::make_shared<std::shared_ptr<Argument>>(argument);
  try {
    return system.spawn<caf::detached>(behavior, std::shared_ptr<Argument>(owner, argument.get()));
  } catch (const std::system_error&) {
    owner->reset();
    system.registry().dec_running();
    system.dec_detached_threads();
    throw;
  }
}

}  // namespace troupe
