#include "actors/core/worker.hpp"

#include "actors/core/own_thread.hpp"
#include "runtime/base/error.hpp"

namespace troupe {
namespace {

/// The unused argument is needed because CAF 0.17 dereferences a null pointer when it spawns a
/// function that has none.
Worker::behavior_type worker_behavior(const std::shared_ptr<int>& /*unused*/) {
  return {[](Chore& chore) -> caf::result<pb::Ready> {
    try {
      std::exchange(chore.run, nullptr)();
      return pb::Ready();
    } catch (...) {
      return to_error(explain_current_exception());
    }
  }};
}

}  // namespace

std::string explain_current_exception() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return explain(exception);
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

Worker spawn_worker(caf::actor_system& system, Threads threads) {
  const std::shared_ptr<int> unused;
  return threads == Threads::kOwn ? spawn_on_own_thread(system, worker_behavior, unused)
                                  : system.spawn(worker_behavior, unused);
}

}  // namespace troupe
