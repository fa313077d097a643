#pragma once

#include <functional>
#include <string>

#include "messages/stored.pb.h"
#include "runtime/base/checksum.hpp"
#include "runtime/host/disk.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

inline constexpr std::string_view kRowsExtension = ".troupe-rows";
/// The remedy for a damaged file of a saved model.
inline constexpr std::string_view kRestoreModel = "\n  restore the model from a copy";

/// Writes a partition's file, which is a series of chunks, each after its length.
class ChunkWriter {
 public:
  explicit ChunkWriter(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {}

  void write(const pb::RowChunk& chunk);
  /// Syncs the file to disk, and records its size and checksum in `file`.
  void finish(pb::SavedPartition& file);

 private:
  Checksum checksum_;
  std::unique_ptr<Sink> sink_;
  std::string frame_;
  uint64_t bytes_ = 0;
};

/// Hashes a row with its table and key. A digest is the sum of these hashes, so it depends neither
/// on the order of the rows nor on how they are partitioned.
uint64_t row_digest(size_t table, const RowView& row);
/// Returns the path under which a partition's file is written.
std::string draft_of_partition(const std::string& folder, PartitionId id, uint64_t epoch);
/// Begins the description of a partition's file, with its number, steps and clock.
pb::SavedPartition counters_of(PartitionId id, const Partition& partition);
/// Sets the file's name, which follows from its number and checksum.
void name_after_content(pb::SavedPartition& saved);

/// Counts a partition's rows and computes their digest. Unless `folder` is the empty string, it
/// also writes them to a file there. Throws if a weight is not finite.
///
/// The file is named after its content, so it never replaces one that an earlier model needs. Its
/// draft is named after the epoch, so a shard that has been replaced cannot write into its
/// successor's draft.
pb::SavedPartition save_partition(Disk& disk, const std::string& folder, ParameterStore& store,
                                  PartitionId id, uint64_t epoch = 0);

/// Visits the chunks of a partition's file. Throws if the file is damaged, but may find that out
/// only after it has visited every chunk. `remedy` is appended to the error's message.
void read_partition(Disk& disk, const std::string& folder, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit,
                    std::string_view remedy = kRestoreModel);
/// Does the same for a file that is already open.
void read_partition(Source& file, const std::string& path, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit, std::string_view remedy);

/// Whether a partition's file, or its draft, could have this name.
bool is_partition_file(std::string_view name);

}  // namespace troupe
