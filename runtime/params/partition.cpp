#include "runtime/params/partition.hpp"

namespace troupe {

Partition::Partition(PartitionId id, const Tables& tables) : id_(id), tables_(tables) {
  for (const Table& table : tables.all) {
    auto& rows = sparse_.emplace_back();
    if (!is_dense(table.spec)) rows.emplace(table.spec.width() * (tables.optimizer.planes + 1));
    auto& blocks = blocks_.emplace_back();
    for (const Block& block : table.matrix.blocks) {
      if (block.owner == id) blocks.push_back(&block);
    }
  }
}

void Partition::look_up(Exchange& exchange) const {
  for (size_t table = 0; table < sparse_.size(); ++table) {
    if (!sparse_[table]) continue;
    const KeySet& keys = exchange[table].keys;
    sparse_[table]->find_many(keys.data(), keys.in(id_), exchange[table].stored.data());
  }
}

void Partition::apply(std::span<const RunId> runs, const Exchange& exchange) {
  for (const RunId run : runs) {
    if (!applied_.insert(run)) return;
  }
  update(exchange);
}

std::optional<std::vector<TaskId>> Partition::close_pass(const pb::ClosePass& pass) {
  changed_ = true;
  return applied_.close_pass(pass);
}

void Partition::forget_runs() {
  changed_ = true;
  applied_ = {};
}

float* Partition::find_or_add(size_t table, uint64_t key) {
  SparseTable& rows = *sparse_[table];
  float* row = rows.find(key);
  if (row == nullptr) tables_.fill_new_row(table, key, row = rows.add(key));
  return row;
}

void Partition::update(const Exchange& exchange) {
  ++steps_;
  changed_ = true;
  for (size_t table = 0; table < sparse_.size(); ++table) {
    if (sparse_[table]) {
      apply_sparse(table, exchange[table]);
    } else {
      apply_dense(table, exchange[table]);
    }
  }
}

void Partition::apply_sparse(size_t table, const TableExchange& exchange) {
  SparseTable& rows = *sparse_[table];
  const size_t width = tables_.all[table].spec.width();
  const std::span<const uint32_t> own = exchange.keys.in(id_);
  for (const uint32_t i : own) {
    if (exchange.stored[i] == nullptr) rows.expect(exchange.keys.key(i));
  }
  rows_.resize(own.size());
  gradients_.resize(own.size());
  for (size_t i = 0; i < own.size(); ++i) {
    float* row = exchange.stored[own[i]];
    // Another trainer may have added the row since the pull.
    rows_[i] = row != nullptr ? row : find_or_add(table, exchange.keys.key(own[i]));
    gradients_[i] = &exchange.gradients[own[i] * width];
  }
  const Optimizer& optimizer = tables_.optimizer;
  const float rate_factor = tables_.all[table].spec.rate_factor() * exchange.rate_factor;
  if (optimizer.update_shown == nullptr) {
    optimizer.update(tables_.settings, steps_, {rows_, gradients_, width, width, rate_factor});
  }
  // Last, when the rows are in the cache.
  for (size_t i = 0; i < own.size(); ++i) {
    rows.add_to_count(exchange.keys.key(own[i]), rows_[i], exchange.keys.occurrences(own[i]));
  }
  for (size_t i = 0; i < own.size() && optimizer.update_shown != nullptr; ++i) {
    optimizer.update_shown(tables_.settings,
                           {.key = exchange.keys.key(own[i]),
                            .weights = {rows_[i], width},
                            .first_value = tables_.all[table].first_value,
                            .gradient = gradients_[i],
                            .batch_size = tables_.batch_size,
                            .shows = exchange.keys.occurrences(own[i]),
                            .clicks = exchange.clicks.empty() ? 0 : exchange.clicks[own[i]],
                            .all_shows = SparseTable::count_of(rows_[i]),
                            .rate_factor = rate_factor});
  }
}

void Partition::apply_dense(size_t table, const TableExchange& exchange) {
  const DenseMatrix& matrix = tables_.all[table].matrix;
  const float rate_factor = tables_.all[table].spec.rate_factor() * exchange.rate_factor;
  for (const Block* block : blocks_[table]) {
    float* weights = matrix.floats_of(*block).data();
    const float* gradient = exchange.gradients.data() + (weights - matrix.weights());
    tables_.optimizer.update(
        tables_.settings, steps_,
        {{&weights, 1}, {&gradient, 1}, block->floats, matrix.plane_stride, rate_factor});
  }
}

RowView Partition::view_of_row(size_t table, uint64_t key, float* row) const {
  const size_t width = tables_.all[table].spec.width();
  return {key, SparseTable::count_of(row), {row, width}, width};
}

RowView Partition::view_of_block(size_t table, const Block& block) const {
  const DenseMatrix& matrix = tables_.all[table].matrix;
  return {block.number, 0, matrix.floats_of(block), matrix.plane_stride};
}

void Partition::for_each_row(size_t table, const std::function<void(const RowView&)>& visit) const {
  if (const auto& rows = sparse_[table]) {
    for (size_t number = 0; const uint64_t key : rows->keys_by_number()) {
      visit(view_of_row(table, key, rows->row(number++)));
    }
  }
  for (const Block* block : blocks_[table]) visit(view_of_block(table, *block));
}

RowView Partition::restore(size_t table, uint64_t key, uint64_t count) {
  auto& rows = sparse_[table];
  if (!rows) return view_of_block(table, *tables_.all[table].matrix.find(key));
  float* row = rows->find(key);
  if (row == nullptr) row = rows->add(key);
  SparseTable::set_count(row, count);
  return view_of_row(table, key, row);
}

pb::Applied Partition::take_changes(bool all,
                                    const std::function<void(size_t, const RowView&)>& visit) {
  for (size_t table = 0; table < sparse_.size(); ++table) {
    auto& rows = sparse_[table];
    if (rows && !all) {
      rows->take_changed(
          [&](uint64_t key, float* row) { visit(table, view_of_row(table, key, row)); });
      continue;
    }
    for_each_row(table, [&](const RowView& row) { visit(table, row); });
    if (rows) rows->mark_all_saved();
  }
  changed_ = false;
  pb::Applied applied = applied_.save();
  applied.set_steps(steps_);
  return applied;
}

void Partition::resume(const pb::Applied& applied) {
  applied_ = AppliedSet(applied);
  steps_ = applied.steps();
  for (auto& rows : sparse_) {
    if (rows) rows->mark_all_saved();
  }
  changed_ = false;
}

}  // namespace troupe
