#include "runtime/data/scan/batch_stats.hpp"

#include <algorithm>
#include <cmath>

namespace troupe {

BatchStats::BatchStats(Schema of)
    : schema(std::move(of)),
      labels(std::max<size_t>(schema.classes.size(), 2)),
      id_slots(schema.id_slots.size()),
      float_slots(schema.float_slots.size(), {INFINITY, -INFINITY}) {}

void BatchStats::add(const pb::Batch& batch) {
  records += batch.records();
  distinct_ids.insert(batch.ids().begin(), batch.ids().end());
  const uint32_t* end = batch.ends().data();
  const float* value = batch.floats().data();
  uint32_t begin = 0;
  for (const uint32_t label : batch.labels()) ++labels[label];
  for (int i = 1; i < batch.more_labels_size(); i += 2) ++labels[batch.more_labels(i)];
  for (uint32_t record = 0; record < batch.records(); ++record) {
    for (IdSlot& slot : id_slots) {
      const uint64_t ids = *end - begin;
      begin = *end++;
      slot.ids += ids;
      slot.longest = std::max(slot.longest, ids);
      slot.empty_records += ids == 0 ? 1 : 0;
    }
    for (size_t slot = 0; slot < float_slots.size(); ++slot) {
      FloatRange& range = float_slots[slot];
      for (size_t i = 0; i < schema.float_slots[slot].width; ++i, ++value) {
        if (schema.has_numbers && is_missing_number(*value)) continue;
        range = {std::min(range.lowest, *value), std::max(range.highest, *value)};
      }
    }
  }
}

}  // namespace troupe
