#pragma once

// This file writes, loads and prunes a shard's part of a checkpoint. Its files never change once
// they are written, and they count only after the ledger names them.

#include <deque>

#include "messages/cluster.pb.h"
#include "runtime/storage/partition_file.hpp"

namespace troupe {

inline std::string checkpoint_folder(const std::string& state) {
  return join_path(state, "checkpoints");
}

inline bool is_same(const pb::CheckpointName& a, const pb::CheckpointName& b) {
  return a.epoch() == b.epoch() && a.number() == b.number();
}

/// Writes a checkpoint of a store's partitions while the store is in use. It copies each partition
/// under the partition's lock, and writes the copy with no lock held. Under a memory budget there
/// is no room for a copy, so it writes while it holds the lock. Throws if a weight is not finite.
/// Not thread-safe.
class CheckpointWriter {
 public:
  /// The most that `copy_all` keeps in memory. Beyond that, it waits for copies to be written.
  static constexpr size_t kMaxCopiedBytes = size_t{256} << 20;

  /// Set `deltas` if the store was last written to, or loaded from, the checkpoint
  /// `request.last()`. The writer may then write only the rows that have changed.
  CheckpointWriter(Disk& disk, const std::string& state, std::shared_ptr<ParameterStore> store,
                   pb::Capture request, bool deltas);

  /// Copies every partition at the step that the request names. Only sync mode needs this.
  void copy_all();
  /// Copies and writes the remaining partitions, one at a time. Returns each partition's chain of
  /// files, once those files would survive a power cut.
  pb::TableFiles finish();

 private:
  struct Copy {
    PartitionId id;
    pb::TableFiles::Chain chain = {};
    /// The chunks that are still to be written. There are none if the partition has not changed.
    std::deque<pb::RowChunk> chunks = {};
    size_t bytes = 0;
    std::unique_ptr<ChunkWriter> writer = {};
  };

  bool has_uncopied() const { return next_ < store_->tables().partitions; }
  void copy_next();
  void write(Copy& copy, const pb::RowChunk& chunk);
  void write_first();

  Disk& disk_;
  std::string folder_;
  std::shared_ptr<ParameterStore> store_;
  pb::Capture request_;
  bool deltas_;
  bool streams_;
  uint32_t next_;
  std::deque<Copy> copies_;
  size_t copied_bytes_ = 0;
  pb::TableFiles written_;
};

/// Loads a new store's partitions from a checkpoint. Throws if a file is missing or damaged.
void load_checkpoint(Disk& disk, const std::string& state, const pb::TableFiles& files,
                     ParameterStore& store);

/// Removes the files of the `owned` partitions that no kept checkpoint names. Files of a later
/// epoch or of another ledger stay, so a shard that has been replaced can do no harm.
void prune_checkpoints(Disk& disk, const std::string& state, OwnedPartitions owned,
                       const pb::Prune& prune);

}  // namespace troupe
