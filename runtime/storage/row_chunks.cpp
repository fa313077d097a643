#include "runtime/storage/row_chunks.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/base/proto_arrays.hpp"

namespace troupe {

void RowPacker::add(size_t table, const RowView& row) {
  constexpr int kFloatsInChunk = 1 << 16;
  const bool waiting = row.weights.empty();
  if (table != chunk_.table() || waiting != chunk_.waiting() ||
      chunk_.values_size() + 4 * chunk_.keys_size() >= kFloatsInChunk) {
    flush();
  }
  chunk_.set_table(static_cast<uint32_t>(table));
  if (waiting) chunk_.set_waiting(true);
  chunk_.add_keys(row.key);
  chunk_.add_counts(row.count);
  if (row.activity) {
    chunk_.add_updated(row.activity->updated);
    chunk_.add_scores(row.activity->score);
  }
  for (size_t plane = 0; plane <= tables_.optimizer_of(table).planes; ++plane) {
    std::ranges::copy(row.plane(plane), extend(*chunk_.mutable_values(), row.weights.size()));
  }
}

void RowPacker::flush() {
  if (!chunk_.keys().empty()) take_(chunk_);
  chunk_.Clear();
}

void unpack_rows(const pb::RowChunk& chunk, const Tables& tables, size_t planes,
                 const Partition::Visit& visit) {
  unpack_rows(chunk, tables.all[table_of(chunk, tables.all.size())].spec, planes, visit);
}

size_t table_of(const pb::RowChunk& chunk, size_t tables) {
  if (chunk.table() >= tables) throw Error("a chunk belongs to no table");
  return chunk.table();
}

void unpack_rows(const pb::RowChunk& chunk, const pb::TableSpec& table, size_t planes,
                 const Partition::Visit& visit) {
  const int activities = chunk.updated().empty() ? 0 : chunk.keys_size();
  if (chunk.counts_size() != chunk.keys_size() || chunk.updated_size() != activities ||
      chunk.scores_size() != activities) {
    throw Error("a chunk belongs to no table");
  }
  std::span<const float> values = view(chunk.values());
  for (int i = 0; i < chunk.keys_size(); ++i) {
    const uint64_t key = chunk.keys(i);
    const size_t sparse_width = chunk.waiting() ? 0 : table.width();
    const size_t width = is_dense(table) ? block_floats(table, key) : sparse_width;
    if (width == 0 && is_dense(table))
      throw Error("table {} has no block {}", quote(table.name()), key);
    if (values.size() < (planes + 1) * width) throw Error("a chunk lacks values");
    RowView row{key, chunk.counts(i), values.first(width), width};
    if (activities > 0) row.activity = RowActivity{chunk.updated(i), chunk.scores(i)};
    visit(row);
    values = values.subspan((planes + 1) * width);
  }
}

void require_finite(const pb::TableSpec& table, const RowView& row) {
  if (std::ranges::all_of(row.weights, [](float weight) { return std::isfinite(weight); })) return;
  throw Error(
      "the last updates left NaN or infinite weights in table {}\n  try a lower "
      "--learning-rate, or scale down large input values",
      quote(table.name()));
}

}  // namespace troupe
