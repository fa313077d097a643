#pragma once

#include "runtime/host/host.hpp"
#include "runtime/storage/checkpoint.hpp"

namespace troupe {

/// A shard's parameters from one epoch to the next, and how they stand to the checkpoints. Calls
/// may wait for the disk. Not thread-safe.
class ShardTables {
 public:
  /// `state` is the shard's own folder. If it is empty, the master's is used.
  ShardTables(const Host& host, uint32_t rank, std::string state)
      : disk_(host.disk), budget_(host.budget), rank_(rank), own_state_(std::move(state)) {}

  /// Makes, keeps or loads the store that a new epoch needs. There is none if the reply has
  /// `damage`.
  pb::Prepared prepare(const pb::Prepare& prepare);
  const std::shared_ptr<ParameterStore>& store() const { return store_; }
  void drop();

  /// In sync mode, training must wait for the first of these. It may go on during the second.
  void begin_checkpoint(const pb::Capture& capture);
  pb::TableFiles finish_checkpoint();
  /// A failure is only logged.
  void prune(pb::Prune prune);

 private:
  bool can_keep(const pb::Prepare& prepare, OwnedPartitions owned) const;
  void make_store(const pb::Job& job, OwnedPartitions owned);
  template <class Step>
  auto write(Step step);

  Disk& disk_;
  const Budget* budget_;
  uint32_t rank_;
  std::string own_state_;
  std::string state_;
  std::shared_ptr<ParameterStore> store_;
  /// Checkpoints whose runs the store is known to have applied. A shard that was replaced for a
  /// while lacks those of the checkpoints since.
  std::vector<pb::CheckpointName> covered_;
  /// The one that its rows' changes are counted from.
  std::optional<pb::CheckpointName> saved_as_;
  std::optional<CheckpointWriter> writer_;
  std::optional<pb::Prune> last_prune_;
};

}  // namespace troupe
