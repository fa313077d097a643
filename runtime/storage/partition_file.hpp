#pragma once

#include <functional>
#include <string>

#include "messages/stored.pb.h"
#include "runtime/host/disk.hpp"
#include "runtime/params/store.hpp"

namespace troupe {

/// Counts and digests a partition's rows and, unless `folder` is empty, writes them there. The file
/// is named after its content, so it never replaces one that an earlier model needs. Throws if a
/// weight is not finite.
pb::SavedPartition save_partition(Disk& disk, const std::string& folder, Store& store,
                                  PartitionId id);

/// Visits the chunks of a partition's file. It throws if the file is damaged, but perhaps only
/// after the last one.
void read_partition(Disk& disk, const std::string& folder, const pb::SavedPartition& partition,
                    const std::function<void(const pb::RowChunk&)>& visit);

/// Whether `save_partition` could have left a file of this name.
bool is_partition_file(std::string_view name);

}  // namespace troupe
