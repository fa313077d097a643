#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "runtime/params/tables/partition_set.hpp"

namespace troupe {

/// Names the state of a store's weights by how many runs of the job had been pushed to it, and how
/// many of those had brought dense gradients.
struct Version {
  uint64_t runs = 0;
  uint64_t dense = 0;
};

/// Decides when, and at what size, a run's gradients reach the partitions. Each --mode has
/// its own policy. Thread-safe.
class UpdatePolicy {
 public:
  using Action = std::function<void()>;

  virtual ~UpdatePolicy() = default;

  /// Is told of a run just before the run's weights are pulled, and returns their version.
  virtual Version open(RunId run) = 0;
  /// Takes the gradients of a run whose rows have been looked up, and that were computed from the
  /// weights of version `pulled`. A run that has been taken before is dropped. Returns the run's
  /// staleness, which is how many other runs were applied since that version.
  virtual uint32_t push(RunId run, const Exchange& exchange, Version pulled) = 0;
  /// Applies whatever it still holds of `pass`, and then calls `close`.
  virtual void close_pass(uint32_t /*pass*/, const Action& close) { close(); }

  // A checkpoint in sync mode must find every shard at the same step. The other modes hold nothing
  // back, so in them `settle` and `at_step` have nothing to apply.

  /// Applies the step that it holds, if the run `whole` is part of it. The caller knows that every
  /// shard has all of that run's step.
  virtual void settle(RunId /*whole*/) {}
  /// Applies the step that it holds if fewer than `steps` have been applied. It then calls `use`,
  /// and applies no further step until that has returned.
  virtual void at_step(uint64_t /*steps*/, const Action& use) { use(); }
};

/// The policy for the mode in `settings`. It must not outlive `partitions`.
std::unique_ptr<UpdatePolicy> make_update_policy(const StoreSettings& settings,
                                                 PartitionSet& partitions);

}  // namespace troupe
