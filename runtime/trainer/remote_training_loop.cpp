#include "runtime/trainer/remote_training_loop.hpp"

namespace troupe {

Lane::Next Lane::take(pb::Parcel parcel) {
  const uint32_t stage = parcel.lease().stage().number();
  if (std::exchange(stage_, stage) != stage) router_.begin_stage();
  learner_.take(std::move(parcel));
  return begin_run();
}

Lane::Next Lane::begin_run() {
  if (!learner_.has_run()) return learner_.finish();
  exchange_ = &learner_.begin_run();
  pushing_ = false;
  return again();
}

Lane::Next Lane::pulled(std::vector<pb::Rows> replies) {
  router_.take(std::move(replies), *exchange_);
  learner_.compute();
  pushing_ = learner_.run().has_value();
  return pushing_ ? again() : pushed();
}

Lane::Next Lane::pushed() {
  learner_.end_run();
  return begin_run();
}

Lane::Next Lane::again() {
  if (pushing_) return router_.pushes(*exchange_, learner_.run().value());
  return router_.pulls(*exchange_, learner_.run());
}

}  // namespace troupe
