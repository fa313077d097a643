#include "runtime/params/tables/partition.hpp"

namespace troupe {

namespace {

/// A row of at most this many weights counts as narrow.
constexpr size_t kNarrowRow = 8;

uint32_t clicks_of(const TableExchange& exchange, uint32_t number) {
  return exchange.clicks.empty() ? 0 : exchange.clicks[number];
}

}  // namespace

Partition::Partition(PartitionId id, const Tables& tables)
    : id_(id), tables_(tables), sparse_(tables.all.size()) {
  for (const Table& table : tables.all) {
    Sparse& sparse = sparse_[blocks_.size()];
    // Each table takes four key prefixes on disk: two for its rows, and two for its waiting ids.
    const auto key_prefix =
        static_cast<uint32_t>(4 * (number(id) * sparse_.size() + blocks_.size()));
    if (!is_dense(table.spec)) {
      sparse.rows.emplace(tables, id, clock_, key_prefix,
                          table.spec.width() * (tables.optimizer.planes + 1));
      if (tables.admit_after > 1) sparse.waiting.emplace(tables, id, clock_, key_prefix + 2, 0);
    }
    auto& blocks = blocks_.emplace_back();
    for (const Block& block : table.matrix.blocks) {
      if (block.owner == id) blocks.push_back(&block);
    }
  }
}

void Partition::look_up(Exchange& exchange, std::vector<ColdRead>& reads) {
  for (size_t table = 0; table < sparse_.size(); ++table) {
    auto& rows = sparse_[table].rows;
    if (rows) rows->look_up(exchange[table].keys, exchange[table].stored.data(), reads);
  }
}

void Partition::apply(std::span<const RunId> runs, const Exchange& exchange, Delay delay) {
  for (const RunId run : runs) {
    if (!applied_.insert(run)) return;
  }
  for (const RunId run : runs) clock_ += run.records;
  update(exchange, delay);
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
  TieredTable& rows = *sparse_[table].rows;
  float* row = rows.find(key);
  if (row == nullptr) tables_.fill_new_row(table, key, row = rows.add(key));
  return row;
}

float* Partition::admit(size_t table, const TableExchange& exchange, uint32_t number) {
  const uint64_t key = exchange.keys.key(number);
  auto& [rows, waiting] = sparse_[table];
  if (!waiting) return find_or_add(table, key);
  if (float* row = rows->find(key)) return row;
  const uint32_t occurrences = exchange.keys.occurrences(number);
  float* before = waiting->find(key);
  const uint64_t count = before != nullptr ? SparseTable::count_of(before) : 0;
  if (count + occurrences < tables_.admit_after) {
    waiting->count(key, before != nullptr ? before : waiting->add(key), occurrences,
                   clicks_of(exchange, number));
    return nullptr;
  }
  float* row = find_or_add(table, key);
  SparseTable::set_count(row, count);
  if (before != nullptr && tables_.expiry.is_on()) {
    TieredTable::set_activity(row, TieredTable::activity_of(before));
  }
  return row;
}

void Partition::update(const Exchange& exchange, Delay delay) {
  const Damping damping(delay, ++steps_, tables_.optimizer);
  if (is_sparse_only(exchange)) ++sparse_only_steps_;
  changed_ = true;
  for (size_t table = 0; table < sparse_.size(); ++table) {
    if (sparse_[table].rows) {
      apply_sparse(table, exchange[table], damping);
    } else if (!exchange[table].is_deferred) {
      apply_dense(table, exchange[table], delay);
    }
  }
}

void Partition::update_rows(size_t width, const RowRates& rates) {
  const auto update = [&](const auto& rows, const auto& gradients, uint32_t group) {
    tables_.optimizer.update(tables_.optimizer_settings, steps_,
                             {rows, gradients, width, width, rates.factor_of(group)});
  };
  if (rates.are_all_equal()) return update(rows_, gradients_, 0);
  for (size_t i = 0; i < rows_.size(); ++i) {
    const uint32_t group = rates.group_of(SparseTable::count_of(rows_[i]));
    if (group >= groups_.size()) groups_.resize(group + 1);
    groups_[group].rows.push_back(rows_[i]);
    groups_[group].gradients.push_back(gradients_[i]);
  }
  for (uint32_t group = 0; group < groups_.size(); ++group) {
    auto& [rows, gradients] = groups_[group];
    if (!rows.empty()) update(rows, gradients, group);
    rows.clear();
    gradients.clear();
  }
}

void Partition::apply_sparse(size_t table, const TableExchange& exchange, const Damping& damping) {
  TieredTable& rows = *sparse_[table].rows;
  const size_t width = tables_.all[table].spec.width();
  const std::span<const uint32_t> own = exchange.keys.in(id_);
  for (const uint32_t i : own) {
    if (exchange.stored[i] == nullptr) rows.expect(exchange.keys.key(i));
  }
  numbers_.resize(own.size());
  rows_.resize(own.size());
  gradients_.resize(own.size());
  float* const* stored = exchange.stored.data();
  const float* gradients = exchange.gradients.data();
  size_t count = 0;
  for (const uint32_t i : own) {
    // Another trainer may have added the row since the pull.
    float* row = stored[i] != nullptr ? stored[i] : admit(table, exchange, i);
    if (row == nullptr) continue;
    // A narrow row shares a cache line with its count, and is needed very soon.
    if (width <= kNarrowRow) prefetch(row - SparseTable::kCountFloats);
    numbers_[count] = i;
    rows_[count] = row;
    gradients_[count++] = gradients + i * width;
  }
  rows_.resize(count);
  gradients_.resize(count);
  const Optimizer& optimizer = tables_.optimizer;
  const RowRates rates{.table_factor = tables_.all[table].spec.rate_factor(),
                       .batch_factor = exchange.rate_factor,
                       .spares_rare_rows = tables_.spares_rare_rows,
                       .damping = damping};
  if (optimizer.update_shown == nullptr) update_rows(width, rates);
  // The counts are updated last, when the rows are already in the processor's cache.
  for (size_t i = 0; i < rows_.size(); ++i) {
    const uint64_t key = exchange.keys.key(numbers_[i]);
    const uint32_t shows = exchange.keys.occurrences(numbers_[i]);
    const uint32_t clicks = clicks_of(exchange, numbers_[i]);
    rows.count(key, rows_[i], shows, clicks);
    if (optimizer.update_shown == nullptr) continue;
    const uint64_t all_shows = SparseTable::count_of(rows_[i]);
    optimizer.update_shown(tables_.optimizer_settings,
                           {.key = key,
                            .weights = {rows_[i], width},
                            .initializer = tables_.all[table].initializer,
                            .gradient = gradients_[i],
                            .batch_size = tables_.batch_size,
                            .shows = shows,
                            .clicks = clicks,
                            .all_shows = all_shows,
                            .rate_factor = rates.factor_of(rates.group_of(all_shows))});
  }
}

void Partition::apply_dense(size_t table, const TableExchange& exchange, Delay delay) {
  if (blocks_[table].empty()) return;
  const DenseMatrix& matrix = tables_.all[table].matrix;
  const uint64_t steps = steps_ - std::min(sparse_only_steps_, steps_ - 1);
  // An update that sums several runs is a longer step, and so bears less delay.
  const auto runs_in_update = static_cast<double>(steps_) / static_cast<double>(steps);
  const auto settled = static_cast<uint64_t>(static_cast<double>(steps) / runs_in_update);
  const Damping damping({delay.dense_updates, delay.is_difference}, settled,
                        tables_.dense_optimizer);
  float rate_factor =
      tables_.all[table].spec.rate_factor() * exchange.rate_factor * damping.dense_factor();
  if (steps < tables_.dense_warm_up) {
    rate_factor *= static_cast<float>(steps) / static_cast<float>(tables_.dense_warm_up);
  }
  for (const Block* block : blocks_[table]) {
    float* weights = matrix.floats_of(*block).data();
    const float* gradient = exchange.gradients.data() + (weights - matrix.weights());
    tables_.dense_optimizer.update(
        tables_.dense_settings, steps,
        {{&weights, 1}, {&gradient, 1}, block->floats, matrix.plane_stride, rate_factor});
  }
}

RowView Partition::view_of_row(size_t width, uint64_t key, const float* row) const {
  RowView view{key, SparseTable::count_of(row), {row, width}, width};
  if (tables_.expiry.is_on()) view.activity = TieredTable::activity_of(row);
  return view;
}

void Partition::require_sound() const {
  if (tables_.cold) tables_.cold->require_sound();
}

void Partition::for_each_row(size_t table, const Visit& visit) const {
  require_sound();
  const Table& own = tables_.all[table];
  if (const auto& rows = sparse_[table].rows) {
    rows->for_each(
        [&](uint64_t key, float* row) { visit(view_of_row(own.spec.width(), key, row)); });
  }
  for (const Block* block : blocks_[table]) {
    visit({block->number, 0, own.matrix.floats_of(*block), own.matrix.plane_stride});
  }
}

void Partition::for_each_waiting(size_t table, const Visit& visit) const {
  if (const auto& waiting = sparse_[table].waiting) {
    waiting->for_each([&](uint64_t key, float* row) { visit(view_of_row(0, key, row)); });
  }
}

void Partition::restore(size_t table, const RowView& saved, size_t planes) {
  const auto copy_to = [&](float* row, size_t plane_stride) {
    for (size_t plane = 0; plane <= planes; ++plane) {
      std::ranges::copy(saved.plane(plane), row + plane * plane_stride);
    }
  };
  if (const DenseMatrix& matrix = tables_.all[table].matrix; !sparse_[table].rows) {
    return copy_to(matrix.floats_of(*matrix.find(saved.key)).data(), matrix.plane_stride);
  }
  auto& rows = saved.weights.empty() ? sparse_[table].waiting : sparse_[table].rows;
  if (!rows) return;
  float* row = rows->restore(saved.key);
  copy_to(row, saved.weights.size());
  SparseTable::set_count(row, saved.count);
  if (!tables_.expiry.is_on()) return;
  // A model that was trained without expiry has no saved activity. Its rows count as just updated,
  // with all their shows.
  const bool has_clicks =
      tables_.optimizer.update_shown != nullptr && planes > 0 && !saved.weights.empty();
  TieredTable::set_activity(row, saved.activity.value_or(tables_.expiry.after_update(
                                     {clock_}, clock_, static_cast<float>(saved.count),
                                     has_clicks ? saved.plane(1)[0] : 0)));
}

pb::Applied Partition::take_changes(bool all,
                                    const std::function<void(size_t, const RowView&)>& visit) {
  require_sound();
  for (size_t table = 0; table < sparse_.size(); ++table) {
    const auto take = [&](std::optional<TieredTable>& rows, size_t width) {
      if (!rows) return;
      const auto each = [&](uint64_t key, float* row) {
        visit(table, view_of_row(width, key, row));
      };
      all ? rows->for_each(each) : rows->take_changed(each);
      if (all) rows->mark_all_saved();
    };
    take(sparse_[table].rows, tables_.all[table].spec.width());
    take(sparse_[table].waiting, 0);
    if (!sparse_[table].rows) for_each_row(table, [&](const RowView& row) { visit(table, row); });
  }
  changed_ = false;
  pb::Applied applied = applied_.save();
  applied.set_steps(steps_);
  if (sparse_only_steps_ > 0) applied.set_sparse_only_steps(sparse_only_steps_);
  applied.set_clock(clock_);
  return applied;
}

void Partition::resume(const pb::Applied& applied) {
  applied_ = AppliedSet(applied);
  steps_ = applied.steps();
  sparse_only_steps_ = applied.sparse_only_steps();
  clock_ = applied.clock();
  for (auto& [rows, waiting] : sparse_) {
    if (rows) rows->mark_all_saved();
    if (waiting) waiting->mark_all_saved();
  }
  changed_ = false;
}

}  // namespace troupe
