#include "runtime/export/table_rows.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

#include "runtime/data/names.hpp"
#include "runtime/hash.hpp"
#include "runtime/nn/triple_queries.hpp"

namespace troupe {
namespace {

std::string as_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    int32_t code = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    const std::string_view next =
        bytes.substr(0, static_cast<size_t>(std::max<ptrdiff_t>(size, 1)));
    size > 0 ? text += next : text += fmt::format("\\x{:02x}", static_cast<uint8_t>(next[0]));
    bytes.remove_prefix(next.size());
  }
  return text;
}

}  // namespace

std::vector<RowView> rows_in_key_order(Store& store, size_t table) {
  const Table& own = store.tables().all[table];
  const size_t width = own.spec.width();
  std::vector<RowView> rows;
  if (is_dense(own.spec)) {
    for (uint64_t row = 0; row < own.spec.rows(); ++row) {
      rows.push_back({row, 0, {own.matrix.weights() + row * width, width}, 0});
    }
    return rows;
  }
  store.with_each([&](const Partition& partition) {
    partition.for_each_row(table, [&](const RowView& row) { rows.push_back(row); });
  });
  std::ranges::sort(rows, {}, &RowView::key);
  return rows;
}

void sort_by_count(std::vector<RowView>& rows, const pb::Dictionary& dictionary) {
  absl::flat_hash_map<uint64_t, size_t> places;
  for (const uint64_t id : dictionary.ids()) places.emplace(id, places.size());
  std::ranges::stable_sort(rows, {}, [&](const RowView& row) {
    const auto place = places.find(row.key);
    return std::pair(place == places.end() ? SIZE_MAX : place->second, ~row.count);
  });
}

KeyNames::KeyNames(const pb::Job& job)
    : has_inverses_(job.graph().layer().rbegin()->triple_loss().inverse_relations()) {
  for_each_name(job.dictionary().names(),
                [this](std::string_view name) { names_[stable_hash(name)] = name; });
}

std::string KeyNames::of(uint64_t key) const {
  if (has(key)) return as_utf8(names_.at(key));
  const uint64_t relation = key - TripleQueries::kInverse;
  return has_inverses_ && has(relation) ? of(relation) + "^-1" : std::to_string(key);
}

}  // namespace troupe
