#pragma once

#include <deque>
#include <mutex>

#include "runtime/params/tables/partition.hpp"

namespace troupe {

/// The partitions that are in this process's memory, each behind a lock of its own. Thread-safe,
/// given an Exchange for each thread.
///
/// Finding, adding and updating rows take their partition's lock, so no update is lost. Weights are
/// then read in place with no lock while others may write them (see HogwildReads).
class PartitionSet {
 public:
  PartitionSet(const TableSpecs& specs, const StoreSettings& settings, OwnedPartitions owned,
               const Budget* budget);

  /// Keeps rows from being moved or freed while the result lives. Where several threads use the
  /// partitions, each must hold a pin from its pull until its push.
  RowPins::Pin pin() const { return tables_.moves_rows() ? tables_.pins.pin() : nullptr; }
  /// Fills in the exchange's `rows` and `matrix`, which stay valid until its next pull. It changes
  /// no weight.
  void pull(Exchange& exchange, Unseen unseen);
  /// Finds the stored row of each key, which is the part of a pull that a push needs. Throws if a
  /// key belongs to another shard.
  void look_up(Exchange& exchange);
  /// Has every partition apply `exchange` as the sum of `runs`. A partition that has already
  /// applied those runs drops it.
  void apply(std::span<const RunId> runs, const Exchange& exchange, Delay delay = {});

  /// Whether the first partition here has applied `run`. In sync mode all of them agree.
  bool has_applied(RunId run);
  /// How many updates the first partition here has applied over the model's life.
  uint64_t steps();
  /// The highest pass that any partition here has closed.
  uint32_t closed_passes();

  bool has_cold_rows() const { return tables_.cold && tables_.cold->is_in_use(); }
  const Tables& tables() const { return tables_; }
  /// The partition that holds a row or a dense block. It is empty if that is on another shard.
  std::optional<PartitionId> owner(size_t table, uint64_t key) const;

  /// Calls `use(partition)` under the partition's lock. The partition must be here.
  template <class Use>
  decltype(auto) with(PartitionId id, Use use) {
    Guarded& guarded = partitions_.at(number(id) / tables_.owned.shards);
    const std::lock_guard lock(guarded.mutex);
    return use(guarded.partition);
  }

  /// Calls `use` for every partition, each under its lock. A partition that is busy is left until
  /// the end, so that threads do not queue behind each other.
  void with_each(const std::function<void(Partition&)>& use);

 protected:
  /// Takes the settings of another job, and forgets which runs of the last one were applied.
  void adopt(const StoreSettings& settings);

 private:
  struct alignas(64) Guarded {
    Guarded(PartitionId id, const Tables& tables) : partition(id, tables) {}
    std::mutex mutex;
    Partition partition;
  };

  /// Reads rows from disk with no lock held, and hands each to its table under the partition's
  /// lock.
  void fetch(const std::vector<ColdRead>& reads);

  Tables tables_;
  std::deque<Guarded> partitions_;
};

}  // namespace troupe
