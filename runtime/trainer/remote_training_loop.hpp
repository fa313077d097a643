#pragma once

#include <variant>

#include "runtime/params/remote/shard_router.hpp"
#include "runtime/trainer/training_loop.hpp"

namespace troupe {

/// A TrainingLoop whose parameters are on other nodes. Each call does what it can, and returns what
/// must be sent next. A thread has several lanes, and computes on one while the others wait. Not
/// thread-safe.
class RemoteTrainingLoop {
 public:
  /// A message for each shard, by rank, or at the parcel's end its report.
  using Next = std::variant<std::vector<pb::Pull>, std::vector<pb::Push>, pb::Report>;

  RemoteTrainingLoop(const pb::Job& job, const Clock& clock,
                     std::shared_ptr<const Vocabulary> vocabulary, uint32_t shards, uint64_t epoch)
      : loop_(job, clock, std::move(vocabulary)),
        router_(loop_.tables(), Placement::of(job), shards, epoch) {}

  Next take(pb::Parcel parcel);
  Next pulled(std::vector<pb::Rows> replies);
  Next pushed();
  /// The last messages once more, after a connection broke. Shards drop what they have had.
  Next again();

 private:
  Next begin_run();

  TrainingLoop loop_;
  ShardRouter router_;
  Exchange* exchange_ = nullptr;
  uint32_t stage_ = 0;
  bool pushing_ = false;
};

}  // namespace troupe
