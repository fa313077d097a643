#include "runtime/inference/unknown_values.hpp"

#include <spdlog/spdlog.h>

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"

namespace troupe {

UnknownValues::UnknownValues(const pb::Job& job, ParameterStore& store)
    : schema_(schema_of(job.input())),
      has_columns_(find_format(job.input().format()).has_categories),
      store_(store),
      slots_(schema_.id_slots.size()) {
  const auto& tables = job.graph().table();
  for (const pb::Layer& layer : job.graph().layer()) {
    const pb::Embedding& lookup = layer.embedding();
    if (!layer.has_embedding() || lookup.bucket_floats() || lookup.separate_slots()) continue;
    const auto table = static_cast<size_t>(
        std::ranges::find(tables, lookup.table(), &pb::Table::name) - tables.begin());
    for (const std::string& input : layer.input()) {
      for (const size_t slot : id_slots_named(schema_, input)) slots_[slot].table = table;
    }
  }
  // A column that is also read as numbers still tells the model something when its values are new.
  std::set<std::string_view> numbers;
  for (const FloatSlot& slot : schema_.float_slots) numbers.insert(slot.name);
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (numbers.contains(schema_.id_slots[slot])) slots_[slot].table.reset();
  }
}

void UnknownValues::add(const pb::Batch& batch) {
  constexpr uint64_t kEnoughRecords = 10'000;
  if (records_ >= kEnoughRecords) return;
  records_ += batch.records();
  Exchange exchange(store_.tables().all.size());
  // Every table gets all the batch's ids at once, because each call of `add` goes over all the keys
  // so far. They then have the same numbers in every table.
  std::vector<uint32_t> rows(static_cast<size_t>(batch.ids_size()));
  std::set<size_t> tables;
  for (const Slot& slot : slots_) {
    if (slot.table && tables.insert(*slot.table).second)
      exchange[*slot.table].keys.add({batch.ids().data(), rows.size()}, rows.data());
  }
  store_.look_up(exchange);
  uint32_t begin = 0;
  for (size_t list = 0; const uint32_t end : batch.ends()) {
    Slot& slot = slots_[list++ % slots_.size()];
    for (uint32_t at = std::exchange(begin, end); slot.table && at < end; ++at) {
      ++slot.ids;
      slot.unknown += exchange[*slot.table].stored[rows[at]] == nullptr ? 1 : 0;
    }
  }
}

void UnknownValues::warn() const {
  const auto judge = [](const Slot& slot, const std::string& what) {
    if (2 * slot.unknown <= slot.ids) return;
    spdlog::warn(
        "{}% of the values {} are unknown to the model, which predicts as if they were missing\n  "
        "check "
        "that they are written as in the training data, with the same letter case",
        100 * slot.unknown / slot.ids, what);
  };
  Slot all;
  for (size_t i = 0; const Slot& slot : slots_) {
    if (has_columns_) judge(slot, "in column " + quote(schema_.id_slots[i++]));
    all.ids += slot.ids;
    all.unknown += slot.unknown;
  }
  if (!has_columns_) judge(all, "in the input");
}

}  // namespace troupe
