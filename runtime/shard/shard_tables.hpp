#pragma once

// This folder looks after a shard's parameters from one epoch to the next. It creates them, loads
// them from a checkpoint or a saved model, and writes and prunes their checkpoints.
//
// A shard reuses the parameters in its memory in place of a checkpoint only if it knows that they
// include every run of that checkpoint.

#include "runtime/host/host.hpp"
#include "runtime/storage/checkpoint.hpp"

namespace troupe {

/// Owns a shard's ParameterStore across epochs, and knows which checkpoints it matches. Calls may
/// wait for the disk. Not thread-safe.
class ShardTables {
 public:
  /// `state` is the shard's own state folder. If that is the empty string, the shard uses the
  /// master's folder.
  ShardTables(const Host& host, uint32_t rank, std::string state)
      : disk_(host.disk), budget_(host.budget), rank_(rank), own_state_(std::move(state)) {}

  /// Creates, keeps or loads the store that a new epoch needs. If the checkpoint cannot be loaded,
  /// the reply's `damage` says why, and the shard is left without a store.
  pb::Prepared prepare(const pb::Prepare& prepare);
  const std::shared_ptr<ParameterStore>& store() const { return store_; }
  void drop();

  /// Starts a checkpoint. In sync mode this copies every partition, and training must wait for it.
  void begin_checkpoint(const pb::Capture& capture);
  /// Writes the rest of the checkpoint, and returns its files. Training may go on meanwhile.
  pb::TableFiles finish_checkpoint();
  /// Removes the checkpoint files that the ledger no longer names. A failure is only logged.
  void prune(pb::Prune prune);

 private:
  bool can_keep(const pb::Prepare& prepare, OwnedPartitions owned) const;
  void make_store(const pb::Job& job, OwnedPartitions owned);
  /// Calls `step` with the checkpoint writer. If that fails, abandons the checkpoint and throws.
  template <class Step>
  auto write(Step step);

  Disk& disk_;
  const Budget* budget_;
  uint32_t rank_;
  std::string own_state_;
  std::string state_;
  std::shared_ptr<ParameterStore> store_;
  /// The checkpoints whose runs the store is known to have applied. If another process stood in for
  /// this shard for a while, the checkpoints of that time are not among them.
  std::vector<pb::CheckpointName> covered_;
  /// The checkpoint that the store was last written to or loaded from. The next delta holds the
  /// rows that have changed since.
  std::optional<pb::CheckpointName> saved_as_;
  std::optional<CheckpointWriter> writer_;
  std::optional<pb::Prune> last_prune_;
};

}  // namespace troupe
