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
  /// What to send next: a pull or a push for each shard, in order of rank, or the report once the
  /// parcel is finished.
  using Next = std::variant<std::vector<pb::Pull>, std::vector<pb::Push>, pb::Report>;

  RemoteTrainingLoop(const pb::Job& job, const Clock& clock,
                     std::shared_ptr<const Vocabulary> vocabulary, uint32_t shards, uint64_t epoch)
      : loop_(job, clock, std::move(vocabulary)),
        router_(loop_.tables(), Placement::of(job), shards, epoch) {}

  /// Starts on a parcel.
  Next take(pb::Parcel parcel);
  /// Computes the current run from the shards' replies to its pulls.
  Next pulled(std::vector<pb::Rows> replies);
  /// Moves on to the next run, once every shard has acknowledged the push.
  Next pushed(const std::vector<pb::Pushed>& replies);
  /// Returns the last messages again, to be resent after a connection broke. Shards drop a push
  /// that they already have.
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
