#pragma once

// Rows as every stored format holds them.

#include <functional>

#include "runtime/params/tables/partition.hpp"

namespace troupe {

/// Gathers rows, with their optimiser state, into chunks of about 256 KiB.
class RowPacker {
 public:
  using Take = std::function<void(pb::RowChunk&)>;

  /// `take` gets each chunk that is full, and may move from it.
  RowPacker(const Tables& tables, Take take)
      : planes_(tables.optimizer.planes), take_(std::move(take)) {}

  void add(size_t table, const RowView& row);
  /// Call it after the last row.
  void flush();

 private:
  size_t planes_;
  Take take_;
  pb::RowChunk chunk_;
};

/// Visits each row of a chunk that has `planes` of optimiser state. Throws if the chunk does not
/// fit the tables.
void unpack_rows(const pb::RowChunk& chunk, const Tables& tables, size_t planes,
                 const Partition::Visit& visit);

/// Throws if a weight is NaN or infinite.
void require_finite(const pb::TableSpec& table, const RowView& row);

}  // namespace troupe
