#pragma once

#include <map>
#include <mutex>

#include "runtime/params/exchange/exchange_sum.hpp"
#include "runtime/params/tables/update_policy.hpp"

namespace troupe {

/// Sync mode: holds the gradients of one step, and applies their sum as one update when the next
/// step begins. They are added in the order of the runs' names, so timing changes no bit.
///
/// Feeders hand out a run only when every shard holds all of the step before it. Until then a lost
/// run can be computed again from the same weights, so nothing may be applied any earlier.
class SyncUpdates final : public UpdatePolicy {
 public:
  SyncUpdates(PartitionSet& partitions, uint32_t runs_in_step);

  Version open(RunId run) override;
  uint32_t push(RunId run, const Exchange& exchange, Version pulled) override;
  void close_pass(uint32_t pass, const Action& close) override;
  void settle(RunId whole) override;
  void at_step(uint64_t steps, const Action& use) override;

 private:
  /// The caller must hold `mutex_`.
  void apply_held_step();

  PartitionSet& partitions_;
  uint32_t runs_in_step_;
  std::mutex mutex_;
  std::map<RunId, Exchange> held_;
  ExchangeSum sum_;
};

}  // namespace troupe
