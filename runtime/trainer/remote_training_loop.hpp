#pragma once

#include <variant>

#include "runtime/params/remote/shard_router.hpp"
#include "runtime/trainer/training_loop.hpp"

namespace troupe {

/// Runs a TrainingLoop against parameters on other nodes. Each call does as much as it can, and
/// returns what must be sent next. A thread may have several of these loops, so that it can compute
/// on one while the others wait for shards. Not thread-safe.
class RemoteTrainingLoop {
 public:
  /// What to send next: a request for each shard, in order of rank, or the report once the parcel
  /// is finished. A request may be sent again, because shards drop a push that they already have.
  using Next = std::variant<std::vector<ShardRequest>, pb::Report>;

  RemoteTrainingLoop(const pb::Job& job, const Clock& clock,
                     std::shared_ptr<const Vocabulary> vocabulary, uint32_t shards, uint64_t epoch,
                     std::shared_ptr<SharedDense> shared)
      : loop_(job, clock, std::move(vocabulary)),
        router_(loop_.tables(), job, shards, epoch, std::move(shared)) {}

  /// Starts on a parcel.
  Next take(pb::Parcel parcel);
  /// Goes on from the shards' replies to the last requests.
  Next answered(std::vector<ShardReply> replies);

 private:
  /// Adds the pull for the next run, if there is one, to the push of the last, if there was one.
  Next begin_run();

  TrainingLoop loop_;
  ShardRouter router_;
  /// The exchange that the last requests pulled. It is null if they only pushed.
  Exchange* pulled_ = nullptr;
  bool pushed_ = false;
};

}  // namespace troupe
