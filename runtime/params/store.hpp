#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "runtime/params/exchange_sum.hpp"
#include "runtime/params/partition.hpp"

namespace troupe {

/// The partitions that are in this process's memory. Thread-safe, given an Exchange for each
/// thread.
///
/// Finding, adding and updating rows take their partition's lock, so no update is lost. Weights are
/// then read in place with no lock while others may write them (Hogwild).
class Store {
 public:
  /// Takes the seed, the optimiser, the mode and the placement from `job`.
  Store(const TableSpecs& specs, const pb::Job& job, Share share = {});

  /// Goes on with another job, which must have the same tables, optimiser and placement. Nobody may
  /// be using the store.
  void begin_job(const pb::Job& job);

  /// Comes before the pull for a run. In sync mode, the first run of a step commits the step
  /// before.
  void open(RunId run);
  /// Fills in `rows` and `matrix`, which stay valid until the next pull. Changes no table.
  void pull(Exchange& exchange, Unseen unseen);
  /// The part of a pull that a push needs. Throws if a key belongs to another shard.
  void look_up(Exchange& exchange);
  /// Applies the gradients of a pulled exchange, or in sync mode holds them. Drops a repeat. In geo
  /// mode it first scales the dense ones down.
  void push(RunId run, Exchange& exchange);
  /// Throws unless each partition has applied exactly the first `runs[t]` runs of each task t.
  void close_pass(uint32_t pass, std::span<const uint32_t> runs);

  const Tables& tables() const { return tables_; }
  /// Empty if the row or block is not here.
  std::optional<PartitionId> owner(size_t table, uint64_t key) const;

  /// Calls `use(partition)` under its lock. The partition must be here.
  template <class Use>
  decltype(auto) with(PartitionId id, Use use) {
    Guarded& guarded = partitions_.at(number(id) / tables_.share.shards);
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

  bool has_applied(RunId run);
  void commit_step();
  void average(RunId run, Exchange& exchange);

  Tables tables_;
  std::deque<Guarded> partitions_;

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
