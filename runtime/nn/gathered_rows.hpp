#pragma once

#include <span>
#include <vector>

#include "runtime/nn/layer.hpp"

namespace troupe {

/// A record's ids in one of the batch's `slots` id slots.
inline std::span<const uint64_t> ids_in(const pb::Batch& batch, size_t slots, size_t record,
                                        size_t slot) {
  const size_t list = record * slots + slot;
  const uint32_t* ends = batch.ends().data();
  return {batch.ids().data() + (list == 0 ? 0 : ends[list - 1]), batch.ids().data() + ends[list]};
}

/// Rows that a loss looks up for itself, copied into a matrix.
struct GatheredRows : Matrix {
  GatheredRows(size_t place, size_t columns) : table(place) { width = columns; }

  /// Before the pull, once `ids` is filled.
  void collect(const Step& step);
  /// After it.
  void gather(const Step& step);
  /// Adds the gradients to the table's.
  void scatter(const Step& step);

  size_t table;
  std::vector<uint64_t> ids;
  std::vector<uint32_t> numbers;
};

}  // namespace troupe
