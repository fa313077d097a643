#include "runtime/params/tables/partition_set.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

/// Points `rows` at the stored rows, and at stand-ins for the keys that have none.
void resolve_rows(const Tables& tables, size_t table, TableExchange& exchange, Unseen unseen) {
  const size_t width = tables.all[table].spec.width();
  const bool zeros = unseen == Unseen::kZeros || tables.all[table].initializer.is_zero();
  exchange.rows.resize(exchange.stored.size());
  if (zeros) {
    exchange.stand_ins.assign(width, 0);
    std::replace_copy(exchange.stored.begin(), exchange.stored.end(), exchange.rows.begin(),
                      static_cast<float*>(nullptr), exchange.stand_ins.data());
    return;
  }
  exchange.stand_ins.resize(width *
                            static_cast<size_t>(std::ranges::count(exchange.stored, nullptr)));
  float* next = exchange.stand_ins.data();
  for (size_t i = 0; i < exchange.rows.size(); ++i) {
    exchange.rows[i] = exchange.stored[i];
    if (exchange.rows[i] != nullptr) continue;
    tables.fill_new_row(table, exchange.keys.key(i), next);
    exchange.rows[i] = next;
    next += width;
  }
}

}  // namespace

PartitionSet::PartitionSet(const TableSpecs& specs, const StoreSettings& settings,
                           OwnedPartitions owned, const Budget* budget)
    : tables_(specs, settings, owned, budget) {
  for (uint32_t id = owned.rank; id < tables_.partitions; id += owned.shards) {
    partitions_.emplace_back(PartitionId{id}, tables_);
  }
}

void PartitionSet::adopt(const StoreSettings& settings) {
  tables_.adopt(settings);
  with_each([](Partition& partition) { partition.forget_runs(); });
}

void PartitionSet::with_each(const std::function<void(Partition&)>& use) {
  absl::InlinedVector<Guarded*, 64> busy;
  for (Guarded& guarded : partitions_) {
    if (const std::unique_lock lock(guarded.mutex, std::try_to_lock); lock) {
      use(guarded.partition);
    } else {
      busy.push_back(&guarded);
    }
  }
  for (Guarded* guarded : busy) {
    const std::lock_guard lock(guarded->mutex);
    use(guarded->partition);
  }
}

void PartitionSet::look_up(Exchange& exchange) {
  for (size_t i = 0; i < exchange.size(); ++i) {
    if (is_dense(tables_.all[i].spec)) continue;
    KeySet& keys = exchange[i].keys;
    keys.group(tables_.partitions);
    exchange[i].stored.resize(keys.size());
    for (uint32_t id = 0; id < tables_.partitions && tables_.owned.shards > 1; ++id) {
      if (tables_.owned.has(PartitionId{id}) || keys.in(PartitionId{id}).empty()) continue;
      throw Error("partition {} is not on shard {}", id, tables_.owned.rank);
    }
  }
  const RowPins::Pin own = pin();
  std::vector<ColdRead> reads;
  with_each([&](Partition& partition) { partition.look_up(exchange, reads); });
  fetch(reads);
}

void PartitionSet::fetch(const std::vector<ColdRead>& reads) {
  constexpr size_t kAtOnce = 256;
  for (size_t first = 0; first < reads.size(); first += kAtOnce) {
    const auto some = std::span(reads).subspan(first, std::min(kAtOnce, reads.size() - first));
    std::vector<ColdKey> keys(some.size());
    std::ranges::transform(some, keys.begin(), &ColdRead::key);
    for (size_t i = 0; const auto& bytes : tables_.cold->read(keys)) {
      const ColdRead& read = some[i++];
      with(read.partition, [&](Partition& /*its*/) { read.table->finish(read, bytes); });
    }
  }
}

void PartitionSet::pull(Exchange& exchange, Unseen unseen) {
  look_up(exchange);
  for (size_t i = 0; i < exchange.size(); ++i) {
    exchange[i].matrix = tables_.all[i].matrix.weights();
    if (!is_dense(tables_.all[i].spec)) resolve_rows(tables_, i, exchange[i], unseen);
  }
}

void PartitionSet::apply(std::span<const RunId> runs, const Exchange& exchange, Delay delay) {
  with_each([&](Partition& partition) { partition.apply(runs, exchange, delay); });
}

bool PartitionSet::has_applied(RunId run) {
  return with(PartitionId{tables_.owned.rank},
              [&](Partition& partition) { return partition.applied().contains(run); });
}

uint64_t PartitionSet::steps() {
  return with(PartitionId{tables_.owned.rank}, [](Partition& first) { return first.steps(); });
}

uint32_t PartitionSet::closed_passes() {
  uint32_t most = 0;
  with_each([&](Partition& each) { most = std::max(most, each.applied().closed_passes()); });
  return most;
}

std::optional<PartitionId> PartitionSet::owner(size_t table, uint64_t key) const {
  if (is_dense(tables_.all[table].spec)) {
    const Block* block = tables_.all[table].matrix.find(key);
    return block == nullptr ? std::nullopt : std::optional(block->owner);
  }
  const PartitionId id = partition_of(key, tables_.partitions);
  return tables_.owned.has(id) ? std::optional(id) : std::nullopt;
}

}  // namespace troupe
