#include "runtime/inference/table_rows.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

#include "runtime/base/little_endian.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/records/id_names.hpp"
#include "runtime/nn/losses/triple_queries.hpp"

namespace troupe {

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

std::vector<RowView> rows_in_key_order(ParameterStore& store, size_t table) {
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

SortedRows::SortedRows(ParameterStore& store, size_t table, const Budget* budget,
                       const PlaceOf& place_of) {
  if (budget == nullptr || is_dense(store.tables().all[table].spec)) {
    rows_ = rows_in_key_order(store, table);
    if (place_of) {
      std::erase_if(rows_, [&](const RowView& row) { return !place_of(row); });
      std::ranges::stable_sort(rows_, {}, place_of);
    }
    size_ = rows_.size();
    return;
  }
  constexpr size_t kBytesAtOnce = 128 << 10;
  scratch_ = budget->open_scratch();
  KeyStore::Changes some;
  const auto add = [&](const RowView& row) {
    const Place place = place_of ? place_of(row) : Place(std::in_place);
    if (!place) return;
    std::string name;
    for (const uint64_t part : {place->first, place->second, row.key}) {
      append_number(name, __builtin_bswap64(part));
    }
    std::string& bytes = some[name].emplace();
    append_number(bytes, row.key);
    append_number(bytes, row.count);
    bytes.append(reinterpret_cast<const char*>(row.weights.data()), row.weights.size_bytes());
    ++size_;
    if (some.size() * (128 + bytes.size()) >= kBytesAtOnce)
      scratch_->write(std::exchange(some, {}));
  };
  store.with_each([&](const Partition& partition) { partition.for_each_row(table, add); });
  scratch_->write(some);
}

void SortedRows::for_each(const Partition::Visit& visit) const {
  for (const RowView& row : rows_) visit(row);
  if (!scratch_) return;
  std::vector<float> weights;
  scratch_->scan("", [&](std::string_view /*name*/, std::string_view bytes) {
    ByteCursor cursor(bytes);
    const auto key = cursor.number<uint64_t>();
    const auto count = cursor.number<uint64_t>();
    weights.resize(cursor.rest().size() / sizeof(float));
    cursor.rest().copy(reinterpret_cast<char*>(weights.data()), cursor.rest().size());
    visit({key, count, weights, 0});
  });
}

SortedRows::PlaceOf commonest_first(const pb::Dictionary& dictionary) {
  const auto places = std::make_shared<absl::flat_hash_map<uint64_t, uint64_t>>();
  for (const uint64_t id : dictionary.ids()) places->emplace(id, places->size());
  return [places](const RowView& row) -> SortedRows::Place {
    const auto place = places->find(row.key);
    return std::pair(place == places->end() ? UINT64_MAX : place->second, ~row.count);
  };
}

KeyNames::KeyNames(const pb::Job& job)
    : has_inverses_(job.graph().layer().rbegin()->triple_loss().inverse_relations()) {
  const NameHasher id_of(job.input());
  for_each_name(job.dictionary().names(),
                [&](std::string_view name) { names_[id_of(name)] = name; });
}

std::string KeyNames::of(uint64_t key) const {
  if (has(key)) return as_utf8(names_.at(key));
  const uint64_t relation = key - TripleQueries::kInverse;
  return has_inverses_ && has(relation) ? of(relation) + "^-1" : std::to_string(key);
}

}  // namespace troupe
