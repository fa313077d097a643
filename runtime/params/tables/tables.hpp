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

/// The blocks of a dense parameter that are in this process, laid end to end. If all of its blocks
/// are here, they form the matrix that the kernels read.
struct DenseMatrix {
  std::vector<Block> blocks;
  Pages memory;
  size_t size = 0;
  /// The distance, in floats, from the weights to the first plane of optimiser state, and from each
  /// plane to the next.
  size_t plane_stride = 0;

  float* weights() const { return memory.as<float>(); }
  std::span<float> floats_of(const Block& block) const {
    return {weights() + static_cast<size_t>(&block - blocks.data()) * kBlockFloats, block.floats};
  }
  /// Returns block `number`, or null if it is not in this process.
  const Block* find(uint64_t number) const;
};

struct Table {
  pb::TableSpec spec;
  Initializer initializer;
  /// The weights of a dense table. It is empty for a sparse one, whose rows the partitions hold.
  DenseMatrix matrix;
};

/// The state that all partitions in one process share: the tables' descriptions, the dense
/// matrices, the optimisers, and the disk for cold rows.
struct Tables {
  /// Allocates the dense parameters, and gives them their initial values.
  Tables(const TableSpecs& specs, const StoreSettings& settings, OwnedPartitions own,
         const Budget* budget = nullptr);

  /// Takes over the seed, batch size and optimiser settings of a job that continues with these
  /// tables.
  void adopt(const StoreSettings& settings);
  TableSpecs specs() const;
  const Optimizer& optimizer_of(size_t table) const {
    return is_dense(all[table].spec) ? dense_optimizer : optimizer;
  }
  /// Writes the weights that a sparse row has before its first update.
  void fill_new_row(size_t table, uint64_t key, float* row) const;
  /// Whether a sparse row may ever leave its place in memory.
  bool moves_rows() const { return cold || expiry.is_on(); }

  uint32_t partitions;
  std::string dispatcher;
  OwnedPartitions owned;
  /// The optimiser of the sparse rows, and that of the dense parameters, which may be the same.
  const Optimizer& optimizer;
  const Optimizer& dense_optimizer;
  pb::Optimizer optimizer_settings;
  pb::Optimizer dense_settings;
  uint32_t batch_size = 1;
  uint32_t dense_warm_up = 0;
  bool spares_rare_rows = false;
  uint32_t admit_after;
  Expiry expiry;
  std::vector<Table> all;
  /// The rows that have been moved to disk. It is null if there is no memory budget.
  std::unique_ptr<ColdRows> cold;
  mutable RowPins pins;
};

}  // namespace troupe
