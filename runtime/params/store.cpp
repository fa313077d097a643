#include "runtime/params/store.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace troupe {
namespace {

/// Points `rows` at the stored rows, and at stand-ins for the keys that have none.
void resolve_rows(const Table& table, TableExchange& exchange, Unseen unseen) {
  const size_t width = table.spec.width();
  const bool zeros = unseen == Unseen::kZeros || table.spec.init_range() == 0;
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
    table.first_value.fill(exchange.keys.key(i), {next, width});
    exchange.rows[i] = next;
    next += width;
  }
}

}  // namespace

Store::Store(const TableSpecs& specs, const pb::Job& job) : tables_(specs, job) {
  for (uint32_t id = 0; id < tables_.partitions; ++id) {
    partitions_.emplace_back(PartitionId{id}, tables_);
  }
}

/// Comes back later to a partition that is busy, so that trainers do not queue behind each other.
template <class Use>
void Store::with_each(Use use) {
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

void Store::pull(Exchange& exchange, Unseen unseen) {
  for (size_t i = 0; i < exchange.size(); ++i) {
    exchange[i].matrix = tables_.all[i].matrix.weights();
    if (is_dense(tables_.all[i].spec)) continue;
    exchange[i].keys.group(tables_.partitions);
    exchange[i].stored.resize(exchange[i].keys.size());
  }
  with_each([&](const Partition& partition) { partition.look_up(exchange); });
  for (size_t i = 0; i < exchange.size(); ++i) {
    if (!is_dense(tables_.all[i].spec)) resolve_rows(tables_.all[i], exchange[i], unseen);
  }
}

void Store::push(RunId run, const Exchange& exchange) {
  with_each([&](Partition& partition) { partition.apply(run, exchange); });
}

PartitionId Store::owner(size_t table, uint64_t key) const {
  return is_dense(tables_.all[table].spec) ? tables_.owner_of_block(table, key)
                                           : partition_of(key, tables_.partitions);
}

}  // namespace troupe
