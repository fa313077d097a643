#include "runtime/nn/item_catalogue.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

[[noreturn]] void fail_on_catalogue() {
  throw Error("the model's list of items does not fit its columns\n  train the model again");
}

}  // namespace

ItemCatalogue::ItemCatalogue(const pb::Items& items)
    : ids_(items.ids().begin(), items.ids().end()),
      counts_(items.counts().begin(), items.counts().end()),
      total_(std::accumulate(counts_.begin(), counts_.end(), uint64_t{0})),
      feature_ids_(items.feature_ids().begin(), items.feature_ids().end()),
      feature_ends_(items.feature_ends().begin(), items.feature_ends().end()),
      feature_floats_(items.feature_floats().begin(), items.feature_floats().end()) {
  if (counts_.size() != ids_.size() || !std::ranges::is_sorted(feature_ends_) ||
      (!feature_ends_.empty() && feature_ends_.back() > feature_ids_.size())) {
    fail_on_catalogue();
  }
  numbers_.reserve(ids_.size());
  for (uint32_t number = 0; number < size(); ++number) numbers_.emplace(ids_[number], number);
}

uint32_t ItemCatalogue::as_popular_as(uint32_t number) const {
  const auto end = std::ranges::upper_bound(counts_, counts_[number], std::greater());
  return static_cast<uint32_t>(end - counts_.begin());
}

void ItemCatalogue::append(uint32_t number, const Schema& schema, pb::Batch& batch) const {
  const auto is_feature = [&](const std::string& slot) {
    return std::ranges::count(schema.item_features, slot) > 0;
  };
  size_t list = number * (feature_ends_.size() / size());
  for (size_t slot = 0; slot < schema.id_slots.size(); ++slot) {
    if (slot == schema.item_slot) {
      batch.add_ids(ids_[number]);
    } else if (is_feature(schema.id_slots[slot])) {
      if (list >= feature_ends_.size()) fail_on_catalogue();
      for (uint32_t at = list == 0 ? 0 : feature_ends_[list - 1]; at < feature_ends_[list]; ++at)
        batch.add_ids(feature_ids_[at]);
      ++list;
    }
    batch.add_ends(static_cast<uint32_t>(batch.ids_size()));
  }
  size_t next = number * (feature_floats_.size() / size());
  for (const FloatSlot& slot : schema.float_slots) {
    const bool is_known = is_feature(slot.name);
    if (is_known && next + slot.width > feature_floats_.size()) fail_on_catalogue();
    for (size_t i = 0; i < slot.width; ++i)
      batch.add_floats(is_known ? feature_floats_[next++] : 0);
  }
  batch.set_records(batch.records() + 1);
}

bool ItemCatalogue::is_cold(std::span<const uint64_t> history, const Schema& schema) const {
  return std::ranges::none_of(history, [&](uint64_t id) { return numbers_.contains(id); }) &&
         id_slots_named(schema, "@user_features").empty() &&
         columns_named(schema, "@user_features").empty();
}

}  // namespace troupe
