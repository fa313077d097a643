#include "runtime/data/input/select_records.hpp"

namespace troupe {

pb::Batch select_records(const pb::Batch& all, const Schema& schema,
                         std::span<const uint32_t> records, const SwappedSlots* swapped) {
  const size_t slots = schema.id_slots.size();
  const size_t floats = schema.floats_per_record();
  pb::Batch batch;
  batch.set_records(static_cast<uint32_t>(records.size()));
  batch.mutable_ids()->Reserve(static_cast<int>(records.size() * slots));
  batch.mutable_ends()->Reserve(static_cast<int>(records.size() * slots));
  batch.mutable_floats()->Reserve(static_cast<int>(records.size() * floats));
  for (const uint32_t record : records) {
    const size_t donor = swapped != nullptr ? swapped->donors[record] : record;
    for (size_t slot = 0; slot < slots; ++slot) {
      const size_t list =
          (donor != record && swapped->id_slots[slot] ? donor : record) * slots + slot;
      for (uint32_t at = list == 0 ? 0 : all.ends().data()[list - 1]; at < all.ends().data()[list];
           ++at) {
        batch.add_ids(all.ids().data()[at]);
        if (!all.weights().empty()) batch.add_weights(all.weights().data()[at]);
      }
      batch.add_ends(static_cast<uint32_t>(batch.ids_size()));
    }
    for (size_t column = 0; column < floats; ++column) {
      batch.add_floats(
          all.floats()
              .data()[(donor != record && swapped->floats[column] ? donor : record) * floats +
                      column]);
    }
    if (!all.labels().empty()) batch.add_labels(all.labels().data()[record]);
    if (!all.targets().empty()) batch.add_targets(all.targets().data()[record]);
    for (size_t i = 0; i < schema.labels.size() && !all.label_values().empty(); ++i)
      batch.add_label_values(all.label_values().data()[record * schema.labels.size() + i]);
    if (!all.groups().empty()) batch.add_groups(all.groups().data()[record]);
    if (!all.importances().empty()) batch.add_importances(all.importances().data()[record]);
  }
  return batch;
}

}  // namespace troupe
