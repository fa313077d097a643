#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "runtime/params/exchange/exchange_sum.hpp"
#include "runtime/params/tables/partition.hpp"

namespace troupe {

/// The partitions that are in this process's memory. Thread-safe, given an Exchange for each
/// thread.
///
/// Finding, adding and updating rows take their partition's lock, so no update is lost. Weights are
/// then read in place with no lock while others may write them (see HogwildReads).
class ParameterStore {
 public:
  /// Takes the seed, the optimiser, the mode and the placement from `job`.
  ParameterStore(const TableSpecs& specs, const pb::Job& job, OwnedPartitions owned = {},
                 const Budget* budget = nullptr);

  /// Goes on with another job, which must have the same tables, optimiser and placement. Nobody may
  /// be using the store.
  void begin_job(const pb::Job& job);
  /// Waits for the users of the last epoch, and keeps them out from then on.
  void begin_epoch(uint64_t epoch);
  /// For a trainer in this process: it may use the store while the result lives. Throws if its
  /// epoch is over.
  std::shared_lock<std::shared_mutex> enter(uint64_t epoch);

  /// Comes before the pull for a run. In sync mode, the first run of a step commits the step
  /// before.
  void open(RunId run);
  /// Where several threads use the store, each holds one from its pull until its push.
  RowPins::Pin pin() const { return tables_.moves_rows() ? tables_.pins.pin() : nullptr; }
  /// Fills in `rows` and `matrix`, which stay valid until the next pull. Changes no weight.
  void pull(Exchange& exchange, Unseen unseen);
  /// The part of a pull that a push needs. Throws if a key belongs to another shard.
  void look_up(Exchange& exchange);
  /// Applies the gradients of a pulled exchange, or in sync mode holds them. Drops a repeat. In geo
  /// mode it first scales the dense ones down.
  void push(RunId run, Exchange& exchange);
  /// Throws unless each partition has applied exactly the first `runs[t]` runs of each task t.
  /// Returns the tasks whose hashes differ.
  std::set<TaskId> close_pass(const pb::ClosePass& pass);
  /// The most that any partition has.
  uint32_t closed_passes();

  /// In sync mode: commits the held step if `whole` is in it, and returns the steps so far.
  uint64_t settle(std::optional<RunId> whole);
  /// In sync mode: commits the held step if there are fewer than `steps`, and then no other until
  /// `use` has returned.
  void at_step(uint64_t steps, const std::function<void()>& use);

  bool has_cold_rows() const { return tables_.cold && tables_.cold->is_in_use(); }
  const Tables& tables() const { return tables_; }
  /// Empty if the row or block is not here.
  std::optional<PartitionId> owner(size_t table, uint64_t key) const;

  /// Calls `use(partition)` under its lock. The partition must be here.
  template <class Use>
  decltype(auto) with(PartitionId id, Use use) {
    Guarded& guarded = partitions_.at(number(id) / tables_.owned.shards);
    const std::lock_guard lock(guarded.mutex);
    return use(guarded.partition);
  }

  /// Comes back later to a partition that is busy, so that threads do not queue behind each other.
  void with_each(const std::function<void(Partition&)>& use);

 private:
  struct alignas(64) Guarded {
    Guarded(PartitionId id, const Tables& tables) : partition(id, tables) {}
    std::mutex mutex;
    Partition partition;
  };

  void fetch(const std::vector<ColdRead>& reads);
  bool has_applied(RunId run);
  uint64_t steps();
  void commit_step();
  void average(RunId run, Exchange& exchange);

  Tables tables_;
  std::deque<Guarded> partitions_;

  std::shared_mutex users_;
  uint64_t epoch_ = 0;

  /// 0 unless the mode is sync.
  uint32_t runs_in_step_ = 0;
  bool geo_ = false;
  std::mutex mutex_;
  std::map<RunId, Exchange> held_;
  ExchangeSum step_;
  /// In geo mode: the pushes so far, and what that was when each open run was pulled.
  uint64_t pushes_ = 0;
  std::map<RunId, uint64_t> pulled_at_;
};

}  // namespace troupe
