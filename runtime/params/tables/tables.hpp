#pragma once

#include <span>
#include <vector>

#include "runtime/params/exchange/initializer.hpp"
#include "runtime/params/exchange/placement.hpp"
#include "runtime/params/optimizers/optimizer.hpp"
#include "runtime/params/tables/cold_rows.hpp"
#include "runtime/params/tables/expiry.hpp"
#include "runtime/params/tables/pages.hpp"
#include "runtime/params/tables/row_pins.hpp"
#include "runtime/params/tables/store_settings.hpp"

namespace troupe {

/// The blocks of a dense parameter that are in this process, end to end. Where all are, that is
/// the matrix as the kernels read it.
struct DenseMatrix {
  std::vector<Block> blocks;
  Pages memory;
  size_t size = 0;
  /// Each plane of optimiser state is as far from the weights as this.
  size_t plane_stride = 0;

  float* weights() const { return memory.as<float>(); }
  std::span<float> floats_of(const Block& block) const {
    return {weights() + static_cast<size_t>(&block - blocks.data()) * kBlockFloats, block.floats};
  }
  /// Null if the block is not here.
  const Block* find(uint64_t number) const;
};

struct Table {
  pb::TableSpec spec;
  Initializer initializer;
  /// Empty for a sparse table.
  DenseMatrix matrix;
};

/// What the partitions in one process have in common.
struct Tables {
  /// Dense parameters get their first values here.
  Tables(const TableSpecs& specs, const StoreSettings& settings, OwnedPartitions own,
         const Budget* budget = nullptr);

  /// Takes the seed and the optimiser's settings of a job that goes on with these tables.
  void adopt(const StoreSettings& settings);
  TableSpecs specs() const;
  /// What a sparse row is before its first update.
  void fill_new_row(size_t table, uint64_t key, float* row) const;
  /// Whether a sparse row may ever leave its place in memory.
  bool moves_rows() const { return cold || expiry.is_on(); }

  uint32_t partitions;
  std::string dispatcher;
  OwnedPartitions owned;
  const Optimizer& optimizer;
  pb::Optimizer optimizer_settings;
  uint32_t batch_size = 1;
  uint32_t admit_after;
  Expiry expiry;
  std::vector<Table> all;
  /// Null if there is no budget.
  std::unique_ptr<ColdRows> cold;
  mutable RowPins pins;
};

}  // namespace troupe
