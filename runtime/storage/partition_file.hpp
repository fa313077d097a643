#pragma once

#include <functional>
#include <string>

#include "messages/stored.pb.h"
#include "runtime/base/checksum.hpp"
#include "runtime/host/disk.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

inline constexpr std::string_view kRowsExtension = ".troupe-rows";

/// Writes a partition's file.
class ChunkWriter {
 public:
  explicit ChunkWriter(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {}

  void write(const pb::RowChunk& chunk);
  /// Syncs it, and fills in its size and checksum.
  void finish(pb::SavedPartition& file);

 private:
  Checksum checksum_;
  std::unique_ptr<Sink> sink_;
  std::string frame_;
  uint64_t bytes_ = 0;
};

/// Counts and digests a partition's rows and, unless `folder` is empty, writes them there. The file
/// is named after its content, so it never replaces one that an earlier model needs, and its draft
/// after the epoch, so that a replaced shard writes into none of its successor's. Throws if a
/// weight is not finite.
pb::SavedPartition save_partition(Disk& disk, const std::string& folder, ParameterStore& store,
                                  PartitionId id, uint64_t epoch = 0);

/// Visits the chunks of a partition's file. It throws if the file is damaged, but perhaps only
/// after the last one. `remedy` ends the message.
void read_partition(Disk& disk, const std::string& folder, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit,
                    std::string_view remedy = "\n  restore the model from a copy");

/// Whether a partition's file, or its draft, could have this name.
bool is_partition_file(std::string_view name);

}  // namespace troupe
