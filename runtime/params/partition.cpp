#include "runtime/params/partition.hpp"

#include "runtime/error.hpp"

namespace troupe {

Partition::Partition(PartitionId id, const Tables& tables) : id_(id), tables_(tables) {
  for (const Table& table : tables.all) {
    auto& rows = sparse_.emplace_back();
    if (is_dense(table.spec)) continue;
    rows.emplace(table.spec.width() * (tables.optimizer.planes + 1));
  }
}

void Partition::look_up(Exchange& exchange) const {
  for (size_t table = 0; table < sparse_.size(); ++table) {
    if (!sparse_[table]) continue;
    const KeySet& keys = exchange[table].keys;
    sparse_[table]->find_many(keys.data(), keys.in(id_), exchange[table].stored.data());
  }
}

void Partition::apply(RunId run, const Exchange& exchange) {
  if (!applied_.insert(run)) return;
  ++steps_;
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
    const uint64_t key = exchange.keys.key(own[i]);
    float* row = exchange.stored[own[i]];
    // Another trainer may have added the row since the pull.
    if (row == nullptr) row = rows.find(key);
    if (row == nullptr) {
      row = rows.add(key);
      tables_.all[table].first_value.fill(key, {row, width});
    }
    rows_[i] = row;
    gradients_[i] = &exchange.gradients[own[i] * width];
  }
  tables_.optimizer.update(tables_.settings, steps_, {rows_, gradients_, width, width});
  // Last, when the rows are in the cache.
  for (size_t i = 0; i < own.size(); ++i) {
    SparseTable::add_to_count(rows_[i], exchange.keys.occurrences(own[i]));
  }
}

void Partition::apply_dense(size_t table, const TableExchange& exchange) {
  const DenseMatrix& matrix = tables_.all[table].matrix;
  for (uint64_t at = first_own_block(table); at < matrix.blocks(); at += tables_.partitions) {
    const std::span<float> block = matrix.block(at);
    float* weights = block.data();
    const float* gradient = &exchange.gradients[at * DenseMatrix::kBlockFloats];
    tables_.optimizer.update(tables_.settings, steps_,
                             {{&weights, 1}, {&gradient, 1}, block.size(), matrix.plane_stride});
  }
}

uint64_t Partition::first_own_block(size_t table) const {
  return (number(id_) + tables_.partitions - number(tables_.owner_of_block(table, 0))) %
         tables_.partitions;
}

RowView Partition::view_of_row(size_t table, uint64_t key, float* row) const {
  const size_t width = tables_.all[table].spec.width();
  return {key, SparseTable::count_of(row), {row, width}, width};
}

RowView Partition::view_of_block(size_t table, uint64_t block) const {
  const DenseMatrix& matrix = tables_.all[table].matrix;
  return {block, 0, matrix.block(block), matrix.plane_stride};
}

void Partition::for_each_row(size_t table, const std::function<void(const RowView&)>& visit) const {
  if (const auto& rows = sparse_[table]) {
    for (size_t number = 0; const uint64_t key : rows->keys_by_number()) {
      visit(view_of_row(table, key, rows->row(number++)));
    }
    return;
  }
  const size_t blocks = tables_.all[table].matrix.blocks();
  for (uint64_t at = first_own_block(table); at < blocks; at += tables_.partitions) {
    visit(view_of_block(table, at));
  }
}

RowView Partition::restore(size_t table, uint64_t key, uint64_t count) {
  auto& rows = sparse_[table];
  if (rows ? rows->find(key) != nullptr : key >= tables_.all[table].matrix.blocks()) {
    throw Error("table {} cannot take row {}", quote(tables_.all[table].spec.name()), key);
  }
  if (!rows) return view_of_block(table, key);
  float* row = rows->add(key);
  SparseTable::add_to_count(row, count);
  return view_of_row(table, key, row);
}

}  // namespace troupe
