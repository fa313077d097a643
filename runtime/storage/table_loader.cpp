#include "runtime/storage/table_loader.hpp"

#include "runtime/storage/row_chunks.hpp"

namespace troupe {

TableLoader::TableLoader(const pb::TableSpec& saved, const Optimizer& optimizer,
                         const Growth& growth, ParameterStore& store)
    : saved_(saved), optimizer_(optimizer), store_(store) {
  const Tables& tables = store.tables();
  while (tables.all.at(table_).spec.name() != saved.name()) ++table_;
  if (&tables.optimizer_of(table_) == &optimizer) kept_planes_ = optimizer.planes;
  if (growth.empty()) return;
  const TableGrowth& own = growth.at(saved.name());
  if (!own.rows.has_grown() && !own.columns.has_grown()) return;
  growth_ = &own;
  const DenseMatrix& matrix = tables.all[table_].matrix;
  std::fill_n(matrix.weights(), matrix.size, 0.0F);
}

void TableLoader::load(const pb::RowChunk& chunk) {
  unpack_rows(chunk, saved_, optimizer_.planes, [&](const RowView& row) {
    if (growth_ != nullptr && is_dense(saved_)) return spread(row);
    const auto owner = store_.owner(table_, row.key);
    if (!owner) return;
    const RowView loaded = growth_ == nullptr || row.weights.empty() ? row : widened(row);
    store_.with(*owner, [&](Partition& own) { own.restore(table_, loaded, kept_planes_); });
  });
}

RowView TableLoader::widened(RowView row) {
  const auto& [places, width] = growth_->columns;
  row_.assign(width * (kept_planes_ + 1), 0);
  // An optimiser that counts shows keeps its state for the whole row, straight after the weights.
  const size_t planes = optimizer_.update_shown == nullptr ? kept_planes_ : 0;
  for (size_t plane = 0; plane <= planes; ++plane) {
    for (size_t i = 0; i < places.size(); ++i)
      row_[plane * width + places[i]] = row.plane(plane)[i];
  }
  std::copy_n(row.plane(1).data(), (kept_planes_ - planes) * places.size(), row_.data() + width);
  row.weights = std::span(row_).first(width);
  row.plane_stride = width;
  return row;
}

void TableLoader::spread(const RowView& block) const {
  const DenseMatrix& matrix = store_.tables().all[table_].matrix;
  const auto& [rows, columns] = *growth_;
  for (size_t i = 0; i < block.weights.size(); ++i) {
    const size_t from = block.key * kBlockFloats + i;
    const size_t to =
        rows.of_old[from / saved_.width()] * columns.width + columns.of_old[from % saved_.width()];
    const Block* own = matrix.find(to / kBlockFloats);
    if (own == nullptr) continue;
    float* weight = &matrix.floats_of(*own)[to % kBlockFloats];
    for (size_t plane = 0; plane <= kept_planes_; ++plane)
      weight[plane * matrix.plane_stride] = block.plane(plane)[i];
  }
}

}  // namespace troupe
