#pragma once

// This file writes and reads a partition's file in an export for serving. The file has RowChunks
// with the dense blocks, then the counts and the section of each sparse table, and last a checksum
// for each block of all that. docs/stored-formats.md has the details.

#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/row_section.hpp"

namespace troupe {

/// Where the parts of an indexed file lie.
struct IndexedLayout {
  /// Each block of this many bytes has its own checksum.
  static constexpr size_t kBlockBytes = 16384;

  /// Throws if the partition's description does not add up to its size.
  explicit IndexedLayout(const pb::SavedPartition& partition);

  /// One section for each of the description's.
  std::vector<RowSection> sections;
  /// The size of all that comes before the list of checksums.
  uint64_t checked_bytes = 0;
};

/// How far rounding has moved the weights of sparse rows.
struct RoundingError {
  double squared_errors = 0;
  double squared_weights = 0;
  double largest = 0;
};

/// Makes `model` the model of `folder`, which the caller must have claimed, as an export for
/// serving. `weights` must come from `load_weights`. Returns the export's manifest, whose digest is
/// that of the rounded weights, and adds to `error`.
///
/// Rows that `type` would not make smaller stay float32. One partition of one table is held in
/// memory at a time.
pb::SavedModel save_for_serving(Disk& disk, const std::string& folder, pb::SavedModel model,
                                ParameterStore& weights, pb::RowType type, RoundingError& error);

/// Visits, as chunks, the rows of an indexed file whose RowChunks have been read. `read` must
/// return the file's next bytes.
void read_indexed_rows(const pb::SavedPartition& partition,
                       const std::function<std::string_view(size_t)>& read,
                       const std::function<void(const pb::RowChunk&)>& visit);

}  // namespace troupe
