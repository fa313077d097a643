#include "runtime/kv/kv_rows.hpp"

#include <cmath>

#include "runtime/kernels/denormals.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/storage/row_chunks.hpp"

namespace troupe {
namespace {

/// Prefetches the row that comes a few places after position `now`.
void prefetch_ahead(std::span<float* const> rows, size_t now, size_t floats) {
  constexpr size_t kAhead = 8;
  if (now + kAhead < rows.size() && rows[now + kAhead] != nullptr)
    prefetch(rows[now + kAhead], floats);
}

void assign(uint64_t /*id*/, std::span<float> row, std::span<const float> pushed) {
  std::ranges::copy(pushed, row.begin());
}

void add(uint64_t /*id*/, std::span<float> row, std::span<const float> pushed) {
  add_scaled(pushed.data(), 1, row.first(pushed.size()));
}

PushRule rule_of(const pb::KvTableSpec& spec, PushRules rules) {
  rules.insert({{"assign", assign}, {"add", add}});
  if (rules.contains(spec.rule())) return rules.at(spec.rule());
  try {
    find_optimizer(spec.rule());
  } catch (const UsageError& error) {
    std::string names;
    for (const auto& [name, rule] : rules) names += name + ", ";
    throw Error("this server has no push rule {}\n  choose one of {}{}", quote(spec.rule()), names,
                optimizer_names());
  }
  if (spec.state() > 0) throw Error("an optimizer keeps its own state, so `state` must be 0");
  return nullptr;
}

TableSpecs specs_of(const pb::KvTableSpec& spec) {
  if (spec.width() < 1 || spec.width() > KvRows::kMaxWidth || spec.state() > KvRows::kMaxWidth) {
    throw Error("a table's width must be from 1 to {0}, and its state at most {0}",
                KvRows::kMaxWidth);
  }
  if (spec.name().empty()) throw Error("a table needs a name");
  if (!std::isfinite(spec.init_range())) throw Error("a table's init_range must be finite");
  pb::TableSpec table;
  table.set_name(spec.name());
  table.set_width(spec.width() + spec.state());
  table.set_init_range(spec.init_range());
  return {table};
}

/// Returns the settings for a table's storage. A key-value table is stored as the only table of a
/// model with one partition.
StoreSettings settings_of(const pb::KvTableSpec& spec, bool optimized) {
  const pb::Optimizer& given = spec.settings();
  if (optimized ? given.has_name() && given.name() != spec.rule() : given.ByteSizeLong() > 0) {
    throw Error("`settings` must be for the optimizer that `rule` names, and the rule is {}",
                quote(spec.rule()));
  }
  if (given.has_shrink_every())
    throw Error("key-value tables do not shrink, so they take no shrink_every");
  pb::Optimizer optimizer;
  optimizer.set_learning_rate(optimized ? find_optimizer(spec.rule()).default_learning_rate : 0);
  optimizer.MergeFrom(spec.settings());
  optimizer.set_name(optimized ? spec.rule() : "sgd");
  validate_optimizer(optimizer);
  return {.optimizer = optimizer};
}

}  // namespace

void require_rows(const std::string& table, size_t width, size_t ids, size_t values) {
  if (values == ids * width) return;
  throw Error("table {} has width {}, so {} ids take {} values, not {}", quote(table), width, ids,
              ids * width, values);
}

KvRows::KvRows(const pb::KvTableSpec& spec, const PushRules& own_rules)
    : width_(spec.width()),
      rule_(rule_of(spec, own_rules)),
      tables_(specs_of(spec), settings_of(spec, !rule_), {}) {}

TableExchange& KvRows::look_up() {
  TableExchange& table = exchange_[0];
  table.keys.group(1);
  table.stored.resize(table.keys.size());
  std::vector<ColdRead> none;
  partition_.look_up(exchange_, none);
  return table;
}

void KvRows::pull(std::span<const uint64_t> ids, float* rows) {
  exchange_[0].keys.assign(ids);
  TableExchange& table = look_up();
  table.stand_ins.resize(tables_.all[0].spec.width());
  for (size_t i = 0; const float* row : table.stored) {
    prefetch_ahead(table.stored, i, width_);
    if (row == nullptr) tables_.fill_new_row(0, table.keys.key(i), table.stand_ins.data());
    rows = std::copy_n(row != nullptr ? row : table.stand_ins.data(), width_, rows);
    ++i;
  }
}

void KvRows::push(const pb::KvPush& push, PushedRows rows) {
  require_rows(push.table(), width_, rows.ids.size(), rows.values.size());
  if (!rule_ && !push.initial()) return optimize(rows);
  const PushRule rule = push.initial() ? PushRule(assign) : std::ref(rule_);
  const size_t floats = tables_.all[0].spec.width();
  const TableExchange& table = exchange_[0];
  // A push mostly has the ids of the pull before it, whose rows have been found already.
  if (!std::ranges::equal(rows.ids, std::span(table.keys.data(), table.keys.size()))) {
    exchange_[0].keys.assign(rows.ids);
    look_up();
  }
  for (size_t i = 0; float* row : table.stored) {
    prefetch_ahead(table.stored, i, floats);
    const uint64_t id = table.keys.key(i);
    if (row == nullptr) {
      row = partition_.find_or_add(0, id);
      if (SparseTable::count_of(row) == 0) std::fill(row + width_, row + floats, 0.0F);
    }
    SparseTable::set_count(row, SparseTable::count_of(row) + 1);
    rule(id, {row, floats}, rows.values.subspan(i++ * width_, width_));
  }
}

void KvRows::save(const std::function<void(pb::RowChunk&)>& take) const {
  RowPacker packer(tables_, take);
  partition_.for_each_row(0, [&](const RowView& row) { packer.add(0, row); });
  packer.flush();
  pb::RowChunk last;
  last.mutable_applied()->set_steps(partition_.steps());
  take(last);
}

void KvRows::load(const pb::RowChunk& chunk) {
  if (chunk.has_applied()) partition_.set_steps(chunk.applied().steps());
  unpack_rows(chunk, tables_, tables_.optimizer.planes,
              [&](const RowView& row) { partition_.restore(0, row, tables_.optimizer.planes); });
}

void KvRows::optimize(PushedRows rows) {
  [[maybe_unused]] const FlushDenormals flush;
  TableExchange& table = exchange_[0];
  numbers_.resize(rows.ids.size());
  table.keys.clear();
  table.keys.add(rows.ids, numbers_.data());
  table.gradients.assign(table.keys.size() * width_, 0);
  for (const float* pushed = rows.values.data(); const uint32_t at : numbers_) {
    add_scaled(pushed, 1, {&table.gradients[at * width_], width_});
    pushed += width_;
  }
  look_up();
  partition_.update(exchange_);
}

}  // namespace troupe
