#pragma once

// This folder holds a model's weights and optimiser state in one process. A ParameterStore is a set
// of partitions, and a partition has a table of rows for each sparse parameter and some blocks of
// each dense one. Under --memory, rows that are seldom used go to disk.
//
// Two things always hold. A partition applies each run once, however often it is pushed. And a row
// never moves in memory while a run that pulled it is in flight, so trainers can read it in place.

#include <set>
#include <shared_mutex>

#include "runtime/params/tables/update_policy.hpp"

namespace troupe {

/// The parameters that are in this process, as training sees them: a run is opened, pulled and
/// pushed, and the job's mode decides when its gradients are applied. Thread-safe, given an
/// Exchange for each thread.
class ParameterStore : public PartitionSet {
 public:
  ParameterStore(const TableSpecs& specs, const StoreSettings& settings, OwnedPartitions owned = {},
                 const Budget* budget = nullptr);

  /// Goes on with another job, which must have the same tables, optimiser and placement. Nobody may
  /// be using the store.
  void begin_job(const StoreSettings& settings);
  /// Waits until the trainers of the last epoch have left the store, and keeps them out from then
  /// on.
  void begin_epoch(uint64_t epoch);
  /// Lets a trainer in this process use the store for as long as the result lives. Throws if the
  /// trainer's epoch is over.
  std::shared_lock<std::shared_mutex> enter(uint64_t epoch);

  /// Must be called before the pull for a run. Returns the version of the weights, which the push
  /// must bring back. In sync mode, the first run of a step has the step before it applied.
  Version open(RunId run) { return policy_->open(run); }
  /// Applies the gradients of a pulled exchange, or in sync mode holds them until their step is
  /// whole. A run that was pushed before is dropped. Returns how many other runs were applied since
  /// the version that was `pulled`.
  uint32_t push(RunId run, const Exchange& exchange, Version pulled) {
    return policy_->push(run, exchange, pulled);
  }
  /// Ends a pass. Throws unless each partition has applied exactly the first `runs[t]` runs of each
  /// task t. Returns the tasks whose applied records have another hash than `pass` gives.
  std::set<TaskId> close_pass(const pb::ClosePass& pass);

  /// Applies the step that is being held back, if that step includes the run `whole`. Returns how
  /// many steps have been applied. A checkpoint in sync mode calls this.
  uint64_t settle(std::optional<RunId> whole);
  /// Catches up with the shard that has applied `steps` steps, and applies no further step until
  /// `use` has returned. A checkpoint in sync mode calls this.
  void at_step(uint64_t steps, const std::function<void()>& use) { policy_->at_step(steps, use); }

 private:
  std::unique_ptr<UpdatePolicy> policy_;
  std::shared_mutex users_;
  uint64_t epoch_ = 0;
};

}  // namespace troupe
