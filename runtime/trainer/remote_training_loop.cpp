#include "runtime/trainer/remote_training_loop.hpp"

namespace troupe {

RemoteTrainingLoop::Next RemoteTrainingLoop::take(pb::Parcel parcel) {
  const uint32_t stage = parcel.lease().stage().number();
  if (std::exchange(stage_, stage) != stage) router_.begin_stage();
  loop_.take(std::move(parcel));
  return begin_run();
}

RemoteTrainingLoop::Next RemoteTrainingLoop::begin_run() {
  if (!loop_.has_run()) return loop_.finish();
  exchange_ = &loop_.begin_run();
  pushing_ = false;
  return again();
}

RemoteTrainingLoop::Next RemoteTrainingLoop::pulled(std::vector<pb::Rows> replies) {
  router_.take(std::move(replies), *exchange_);
  loop_.compute();
  pushing_ = loop_.run().has_value();
  return pushing_ ? again() : pushed({});
}

RemoteTrainingLoop::Next RemoteTrainingLoop::pushed(const std::vector<pb::Pushed>& replies) {
  uint32_t staleness = 0;
  for (const pb::Pushed& reply : replies) staleness = std::max(staleness, reply.staleness());
  loop_.end_run(staleness);
  return begin_run();
}

RemoteTrainingLoop::Next RemoteTrainingLoop::again() {
  if (pushing_) return router_.pushes(*exchange_, loop_.run().value());
  return router_.pulls(*exchange_, loop_.run());
}

}  // namespace troupe
