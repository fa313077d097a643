#include "actors/worker.hpp"

#include "runtime/error.hpp"

namespace troupe {
namespace {

Worker::behavior_type worker() {
  return {[](Chore& chore) -> caf::result<pb::Ready> {
    try {
      std::exchange(chore.run, nullptr)();
      return pb::Ready();
    } catch (const std::exception& exception) {
      return to_error(explain(exception));
    }
  }};
}

}  // namespace

Worker spawn_worker(caf::actor_system& system, Threads threads) {
  return threads == Threads::kOwn ? system.spawn<caf::detached>(worker) : system.spawn(worker);
}

}  // namespace troupe
