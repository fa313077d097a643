#include "runtime/trainer/remote_training_loop.hpp"

namespace troupe {

RemoteTrainingLoop::Next RemoteTrainingLoop::take(pb::Parcel parcel) {
  router_.set_stage(parcel.lease().stage().number());
  loop_.take(std::move(parcel));
  return begin_run();
}

RemoteTrainingLoop::Next RemoteTrainingLoop::begin_run() {
  pulled_ = loop_.has_run() ? &loop_.begin_run() : nullptr;
  if (pulled_ != nullptr) router_.add_pull(*pulled_, loop_.run());
  if (pulled_ == nullptr && !pushed_) return loop_.finish();
  return router_.finish();
}

RemoteTrainingLoop::Next RemoteTrainingLoop::answered(std::vector<ShardReply> replies) {
  if (std::exchange(pushed_, false)) {
    uint32_t staleness = 0;
    for (const ShardReply& reply : replies) staleness = std::max(staleness, reply.head.staleness());
    loop_.note_staleness(staleness);
  }
  if (pulled_ == nullptr) return loop_.finish();
  router_.take(std::move(replies), *pulled_);
  loop_.compute();
  if (const std::optional<RunId> run = loop_.run()) {
    router_.add_push(*pulled_, *run);
    pushed_ = true;
  }
  loop_.end_run();
  return begin_run();
}

}  // namespace troupe
