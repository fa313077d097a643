#pragma once

#include <memory>
#include <optional>

#include "actors/core/caf.hpp"

namespace troupe {

/// A worker does a role's slow or blocking work, one piece at a time and in order, so that the role
/// stays free to answer. It ends when its last handle is dropped.
using Worker = caf::typed_actor<Call<Chore, pb::Ready>>;

/// Says whether each worker gets its own thread, or all workers run on the actor system's
/// scheduler, as they do in a simulation.
enum class Threads { kOwn, kScheduler };

Worker spawn_worker(caf::actor_system& system, Threads threads);

/// Describes whatever is being caught. Users' layers and optimisers may throw anything.
std::string explain_current_exception();

/// Has the worker call `work()`, which must not throw. Any thread may call this.
inline void post(const Worker& worker, std::function<void()> work) {
  caf::anon_send(worker, Chore{std::move(work)});
}

/// Lets any thread have an actor call a function between two of its messages. The actor's protocol
/// must include Reminders. If the actor has ended, the function is dropped.
class Mailbox {
 public:
  explicit Mailbox(caf::actor_addr actor) : actor_(std::move(actor)) {}

  void post(std::function<void()> run) const {
    if (const auto alive = caf::actor_cast<caf::actor>(actor_))
      caf::anon_send(alive, Chore{std::move(run)});
  }

 private:
  caf::actor_addr actor_;
};

/// Runs `work()` on the worker. Afterwards `self` calls `then(result)`, or `fail(message)` if
/// `work` threw. `work` may outlive `self`, so it must own everything that it uses.
template <class Self, class Work, class Then, class Fail>
void offload(Self* self, const Worker& worker, Work work, Then then, Fail fail) {
  auto result = std::make_shared<std::optional<decltype(work())>>();
  ask(
      self, worker, Chore{[result, work = std::move(work)]() mutable { result->emplace(work()); }},
      [result, then = std::move(then)](pb::Ready&) mutable { then(std::move(result->value())); },
      std::move(fail));
}

}  // namespace troupe
