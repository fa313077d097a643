#pragma once

// A shard's part of a checkpoint: files that never change, and that count only once the ledger
// names them.

#include <deque>

#include "messages/cluster.pb.h"
#include "runtime/storage/partition_file.hpp"

namespace troupe {

inline bool is_same(const pb::CheckpointName& a, const pb::CheckpointName& b) {
  return a.epoch() == b.epoch() && a.number() == b.number();
}

/// Writes a store's partitions while it is in use. Each is copied under its lock, and written with
/// none, unless there is a budget and so no room for a copy. Throws if a weight is not finite. Not
/// thread-safe.
class CheckpointWriter {
 public:
  /// What `copy_all` keeps in memory. Past that it waits for the disk.
  static constexpr size_t kMaxCopiedBytes = size_t{256} << 20;

  /// `deltas` says that the store was last written to, or loaded from, the request's `last`.
  CheckpointWriter(Disk& disk, const std::string& state, std::shared_ptr<ParameterStore> store,
                   pb::Capture request, bool deltas);

  /// In sync mode: copies every partition at the request's step.
  void copy_all();
  /// Copies the rest, one at a time. Returns the chains of the store's partitions once their files
  /// would survive a power cut.
  pb::TableFiles finish();

 private:
  struct Copy {
    PartitionId id;
    pb::TableFiles::Chain chain = {};
    /// None if nothing has changed.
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

/// Fills a new store with its share of a checkpoint. Throws if a file is missing or damaged.
void load_checkpoint(Disk& disk, const std::string& state, const pb::TableFiles& files,
                     ParameterStore& store);

/// Removes the files of the share's partitions that no kept checkpoint names. Those of a later
/// epoch or another ledger stay, so a shard that has been replaced does no harm.
void prune_checkpoints(Disk& disk, const std::string& state, OwnedPartitions owned,
                       const pb::Prune& prune);

}  // namespace troupe
