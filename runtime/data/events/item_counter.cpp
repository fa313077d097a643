#include "runtime/data/events/item_counter.hpp"

#include "runtime/base/error.hpp"
#include "runtime/data/formats/cell_row.hpp"

namespace troupe {

ItemCounter::ItemCounter(const pb::Input& input, const pb::Items& inherited)
    : schema_(schema_of(input)),
      scaler_(input, schema_),
      id_slots_(id_slots_named(schema_, "@item_features")),
      float_columns_(columns_named(schema_, "@item_features")) {
  auto end = inherited.feature_ends().begin();
  auto floats = inherited.feature_floats().begin();
  uint32_t first = 0;
  for (int i = 0; i < inherited.ids_size(); ++i) {
    Item& item = items_[inherited.ids(i)] = {inherited.names(i), inherited.counts(i)};
    for (size_t slot = 0; slot < id_slots_.size(); ++slot) item.ends.push_back(*end++ - first);
    const auto ids = inherited.feature_ids().begin() + first;
    item.ids.assign(ids, ids + (item.ends.empty() ? 0 : item.ends.back()));
    first += static_cast<uint32_t>(item.ids.size());
    for (size_t column = 0; column < float_columns_.size(); ++column)
      item.floats.push_back(*floats++);
  }
}

ItemCounter::Item& ItemCounter::item_for(uint64_t id, std::string_view name) {
  const auto [place, is_new] = items_.try_emplace(id);
  Item& item = place->second;
  if (!is_new) return item;
  if (items_.size() > kMaxItems) {
    throw Error(
        "the data has more than {} different items\n  check --item, or leave out rare items",
        kMaxItems);
  }
  item.name = cell_as_text(name);
  item.ends.resize(id_slots_.size());
  item.floats.resize(float_columns_.size(), kMissingNumber);
  return item;
}

void ItemCounter::add(const Event& event) {
  Item& item = item_for(event.record.ids_in(schema_.item_slot.value())[0], event.item_name);
  ++item.count;
  if (!schema_.item_features.empty() && event.time >= item.time) take_features(event, item);
}

void ItemCounter::add_from_history(uint64_t id, std::string_view name) {
  Item& item = item_for(id, name);
  item.count = std::max<uint64_t>(item.count, 1);
}

void ItemCounter::take_features(const Event& event, Item& item) {
  scaler_.apply(scaled_ = event.record);
  const auto lacks_ids = [&](size_t slot) { return scaled_.ids_in(slot).empty(); };
  const auto is_missing = [&](size_t column) { return is_missing_number(scaled_.floats[column]); };
  // A row that has none of the features, as in a file without those columns, changes nothing.
  if (std::ranges::all_of(id_slots_, lacks_ids) && std::ranges::all_of(float_columns_, is_missing))
    return;
  item.time = event.time;
  item.ids.clear();
  for (size_t i = 0; const size_t slot : id_slots_) {
    std::ranges::copy(scaled_.ids_in(slot), std::back_inserter(item.ids));
    item.ends[i++] = static_cast<uint32_t>(item.ids.size());
  }
  for (size_t i = 0; const size_t column : float_columns_)
    item.floats[i++] = scaled_.floats[column];
}

pb::Items ItemCounter::items() const {
  std::vector<std::pair<uint64_t, uint64_t>> order;
  order.reserve(items_.size());
  for (const auto& [id, item] : items_) order.emplace_back(~item.count, id);
  std::ranges::sort(order);
  pb::Items all;
  for (const auto& [rarity, id] : order) {
    const Item& item = items_.at(id);
    all.add_names(item.name);
    all.add_ids(id);
    all.add_counts(item.count);
    for (const uint32_t end : item.ends)
      all.add_feature_ends(static_cast<uint32_t>(all.feature_ids_size()) + end);
    all.mutable_feature_ids()->Add(item.ids.begin(), item.ids.end());
    all.mutable_feature_floats()->Add(item.floats.begin(), item.floats.end());
  }
  return all;
}

}  // namespace troupe
