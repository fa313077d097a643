#pragma once

#include "runtime/params/exchange/growth.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Loads the chunks of one of a saved model's tables into the table of the same name in a new
/// store. It takes only what belongs to that store's partitions. Nobody else may be using the
/// store.
class TableLoader {
 public:
  /// `optimizer` is the one whose state the chunks have. If the table has grown, its new weights
  /// become 0. The arguments must outlive the loader.
  TableLoader(const pb::TableSpec& saved, const Optimizer& optimizer, const Growth& growth,
              ParameterStore& store);

  /// Throws if the chunk does not fit the saved table.
  void load(const pb::RowChunk& chunk);

 private:
  /// Returns a sparse row at its new width. The result is valid until the next call.
  RowView widened(RowView row);
  /// Copies the values of a saved dense block to their new places.
  void spread(const RowView& block) const;

  const pb::TableSpec& saved_;
  const Optimizer& optimizer_;
  ParameterStore& store_;
  size_t table_ = 0;
  /// How many planes of optimiser state are loaded.
  size_t kept_planes_ = 0;
  /// It is null unless this table has grown.
  const TableGrowth* growth_ = nullptr;
  std::vector<float> row_;
};

}  // namespace troupe
