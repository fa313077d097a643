#pragma once

#include <span>
#include <vector>

#include "runtime/nn/layer.hpp"

namespace troupe {

/// Returns the ids that a record has in one slot. `slots` is the number of id slots in the batch.
inline std::span<const uint64_t> ids_in(const pb::Batch& batch, size_t slots, size_t record,
                                        size_t slot) {
  const size_t list = record * slots + slot;
  const uint32_t* ends = batch.ends().data();
  return {batch.ids().data() + (list == 0 ? 0 : ends[list - 1]), batch.ids().data() + ends[list]};
}

/// Table rows that a loss looks up for itself, copied into a matrix with one row for each of `ids`.
struct GatheredRows : Matrix {
  GatheredRows(size_t place, size_t columns) : table(place) { width = columns; }

  /// Adds `ids` to the keys that the step will pull. Call it before the pull.
  void collect(const Step& step);
  /// Copies the pulled rows into this matrix. Call it after the pull.
  void gather(const Step& step);
  /// Adds this matrix's gradients to those of the table.
  void scatter(const Step& step);

  size_t table;
  std::vector<uint64_t> ids;
  /// For each of `ids`, its number in the table's KeySet.
  std::vector<uint32_t> numbers;
};

}  // namespace troupe
