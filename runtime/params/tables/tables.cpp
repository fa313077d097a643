#include "runtime/params/tables/tables.hpp"

#include <algorithm>

namespace troupe {

const Block* DenseMatrix::find(uint64_t number) const {
  const auto found =
      std::lower_bound(blocks.begin(), blocks.end(), number,
                       [](const Block& block, uint64_t wanted) { return block.number < wanted; });
  return found != blocks.end() && found->number == number ? &*found : nullptr;
}

Tables::Tables(const TableSpecs& specs, const StoreSettings& settings, OwnedPartitions own,
               const Budget* budget)
    : partitions(settings.placement.partitions),
      dispatcher(settings.placement.dispatcher),
      owned(own),
      optimizer(find_optimizer(settings.optimizer.name())),
      dense_optimizer(find_optimizer(settings.dense_optimizer.value_or(settings.optimizer).name())),
      admit_after(settings.admit_after),
      expiry(settings.evict_after, settings.optimizer),
      cold(budget != nullptr ? std::make_unique<ColdRows>(*budget) : nullptr) {
  auto blocks = place_blocks(specs, settings.placement, owned);
  for (const pb::TableSpec& spec : specs) {
    Table& table = all.emplace_back(Table{spec, Initializer(settings.seed, spec), {}});
    DenseMatrix& matrix = table.matrix;
    matrix.blocks = std::move(blocks[all.size() - 1]);
    for (const Block& block : matrix.blocks) matrix.size += block.floats;
    matrix.plane_stride = (matrix.size + 15) / 16 * 16;
    matrix.memory = Pages(matrix.plane_stride * (dense_optimizer.planes + 1) * sizeof(float));
    for (const Block& block : matrix.blocks) {
      table.initializer.fill(block.number, matrix.floats_of(block));
    }
  }
  adopt(settings);
}

void Tables::adopt(const StoreSettings& settings) {
  optimizer_settings = settings.optimizer;
  dense_settings = settings.dense_optimizer.value_or(settings.optimizer);
  // In geo mode trainers push differences of weights, which already include the L2 penalty.
  if (settings.mode == Mode::kGeo) {
    optimizer_settings.clear_l2();
    dense_settings.clear_l2();
  }
  batch_size = settings.batch_size;
  dense_warm_up = settings.dense_warm_up;
  spares_rare_rows = settings.spares_rare_rows;
  for (Table& table : all) table.initializer = Initializer(settings.seed, table.spec);
}

TableSpecs Tables::specs() const {
  TableSpecs specs;
  for (const Table& table : all) specs.push_back(table.spec);
  return specs;
}

void Tables::fill_new_row(size_t table, uint64_t key, float* row) const {
  const size_t width = all[table].spec.width();
  const size_t born = optimizer.update_shown == nullptr ? width : 1;
  all[table].initializer.fill(key, {row, born});
  std::fill(row + born, row + width, 0.0F);
}

}  // namespace troupe
