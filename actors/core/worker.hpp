#pragma once

#include <memory>
#include <optional>

#include "actors/core/caf.hpp"

namespace troupe {

/// Does a role's work that may block or take long, in order, so that the role stays free to answer.
/// It ends with its last handle.
using Worker = caf::typed_actor<Call<Chore, pb::Ready>>;

/// Whether each worker gets a thread, or all run under the system's scheduler, as in a simulation.
enum class Threads { kOwn, kScheduler };

Worker spawn_worker(caf::actor_system& system, Threads threads);

/// Runs `work()` on the worker, then `then(result)` or, if it threw, `fail(message)` on `self`.
/// `work` may outlive `self`, so it must own all that it uses.
template <class Self, class Work, class Then, class Fail>
void offload(Self* self, const Worker& worker, Work work, Then then, Fail fail) {
  auto result = std::make_shared<std::optional<decltype(work())>>();
  ask(
      self, worker, Chore{[result, work = std::move(work)]() mutable { result->emplace(work()); }},
      [result, then = std::move(then)](pb::Ready&) mutable { then(std::move(result->value())); },
      std::move(fail));
}

}  // namespace troupe
