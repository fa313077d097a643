#include "runtime/storage/row_chunks.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"
#include "runtime/params/packed.hpp"

namespace troupe {

void RowPacker::add(size_t table, const RowView& row) {
  constexpr int kFloatsInChunk = 1 << 16;
  if (table != chunk_.table() || chunk_.values_size() >= kFloatsInChunk) flush();
  chunk_.set_table(static_cast<uint32_t>(table));
  chunk_.add_keys(row.key);
  chunk_.add_counts(row.count);
  for (size_t plane = 0; plane <= planes_; ++plane) {
    std::ranges::copy(row.plane(plane), extend(*chunk_.mutable_values(), row.weights.size()));
  }
}

void RowPacker::flush() {
  if (!chunk_.keys().empty()) take_(chunk_);
  chunk_.Clear();
}

void unpack_rows(const pb::RowChunk& chunk, const Tables& tables, size_t planes, bool with_state,
                 const std::function<std::optional<RowView>(uint64_t, uint64_t)>& place) {
  if (chunk.table() >= tables.all.size() || chunk.counts_size() != chunk.keys_size()) {
    throw Error("a chunk belongs to no table");
  }
  std::span<const float> values = view(chunk.values());
  const pb::TableSpec& table = tables.all[chunk.table()].spec;
  for (int i = 0; i < chunk.keys_size(); ++i) {
    const uint64_t key = chunk.keys(i);
    const size_t width = is_dense(table) ? block_floats(table, key) : table.width();
    if (width == 0) throw Error("table {} has no block {}", quote(table.name()), key);
    if (values.size() < (planes + 1) * width) throw Error("a chunk lacks values");
    const auto saved = std::exchange(values, values.subspan((planes + 1) * width));
    const std::optional<RowView> row = place(key, chunk.counts(i));
    for (size_t plane = 0; row && plane <= (with_state ? planes : 0); ++plane) {
      std::ranges::copy(saved.subspan(plane * width, width), row->plane(plane).begin());
    }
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
