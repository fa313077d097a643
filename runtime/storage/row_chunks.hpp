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
  RowPacker(const Tables& tables, Take take) : tables_(tables), take_(std::move(take)) {}

  void add(size_t table, const RowView& row);
  /// Passes on the chunk that is being filled. Call it after the last row.
  void flush();

 private:
  const Tables& tables_;
  Take take_;
  pb::RowChunk chunk_;
};

/// Visits each row of a chunk that was written with `planes` planes of optimiser state. Throws if
/// the chunk does not fit the tables.
void unpack_rows(const pb::RowChunk& chunk, const Tables& tables, size_t planes,
                 const Partition::Visit& visit);

/// Does the same for a chunk that is known to belong to `table`.
void unpack_rows(const pb::RowChunk& chunk, const pb::TableSpec& table, size_t planes,
                 const Partition::Visit& visit);
/// Returns the number of the chunk's table. Throws unless it is less than `tables`.
size_t table_of(const pb::RowChunk& chunk, size_t tables);

/// Throws if a weight is NaN or infinite.
void require_finite(const pb::TableSpec& table, const RowView& row);

}  // namespace troupe
