#include "actors/core/worker.hpp"

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

/// With no argument, CAF 0.17 would dereference a null pointer as it spawns.
Worker::behavior_type worker_behavior(int /*unused*/) {
  return {[](Chore& chore) -> caf::result<pb::Ready> {
    try {
      std::exchange(chore.run, nullptr)();
      return pb::Ready();
    } catch (const std::exception& exception) {
      return to_error(explain(exception));
    } catch (...) {
      return to_error("it threw something that is no std::exception");
    }
  }};
}

}  // namespace

Worker spawn_worker(caf::actor_system& system, Threads threads) {
  return threads == Threads::kOwn ? system.spawn<caf::detached>(worker_behavior, 0)
                                  : system.spawn(worker_behavior, 0);
}

}  // namespace troupe
