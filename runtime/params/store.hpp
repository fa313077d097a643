#pragma once

#include <deque>
#include <mutex>

#include "runtime/params/partition.hpp"

namespace troupe {

/// All of a model's partitions in this process's memory, shared by its trainers.
///
/// Finding, adding and updating rows take their partition's lock, so no update is lost. A trainer
/// then reads the weights in place with no lock while others may write them (Hogwild).
class Store final : public Parameters {
 public:
  /// Takes the seed, the optimiser and the number of partitions from `job`.
  Store(const TableSpecs& specs, const pb::Job& job);

  void pull(Exchange& exchange, Unseen unseen) override;
  void push(RunId run, const Exchange& exchange) override;

  const Tables& tables() const { return tables_; }
  PartitionId owner(size_t table, uint64_t key) const;

  /// Calls `use(partition)` under its lock.
  template <class Use>
  decltype(auto) with(PartitionId id, Use use) {
    Guarded& guarded = partitions_[number(id)];
    const std::lock_guard lock(guarded.mutex);
    return use(guarded.partition);
  }

 private:
  struct alignas(64) Guarded {
    Guarded(PartitionId id, const Tables& tables) : partition(id, tables) {}
    std::mutex mutex;
    Partition partition;
  };

  template <class Use>
  void with_each(Use use);

  Tables tables_;
  std::deque<Guarded> partitions_;
};

}  // namespace troupe
