#pragma once

// This file converts between rows and RowChunks, the form in which both saved models and
// checkpoints hold them.

#include <functional>

#include "runtime/params/tables/partition.hpp"

namespace troupe {

/// Gathers rows, with their optimiser state, into chunks of about 256 KiB.
class RowPacker {
 public:
  using Take = std::function<void(pb::RowChunk&)>;

  /// The packer passes each finished chunk to `take`, which may move from it.
  RowPacker(const Tables& tables, Take take)
      : planes_(tables.optimizer.planes), take_(std::move(take)) {}

  void add(size_t table, const RowView& row);
  /// Passes on the chunk that is being filled. Call it after the last row.
  void flush();

 private:
  size_t planes_;
  Take take_;
  pb::RowChunk chunk_;
};

/// Visits each row of a chunk that was written with `planes` planes of optimiser state. Throws if
/// the chunk does not fit the tables.
void unpack_rows(const pb::RowChunk& chunk, const Tables& tables, size_t planes,
                 const Partition::Visit& visit);

/// Throws if a weight is NaN or infinite.
void require_finite(const pb::TableSpec& table, const RowView& row);

}  // namespace troupe
