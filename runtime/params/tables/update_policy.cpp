#include "runtime/params/tables/update_policy.hpp"

#include <atomic>

#include "runtime/params/tables/sync_updates.hpp"

namespace troupe {
namespace {

/// Async and geo mode: a run is applied as soon as it comes, and is damped according to how many
/// others have come since it was pulled. In geo mode, runs bring `differences` and not gradients.
class ImmediateUpdates final : public UpdatePolicy {
 public:
  ImmediateUpdates(PartitionSet& partitions, bool differences)
      : partitions_(partitions), differences_(differences) {}

  Version open(RunId /*run*/) override {
    return {pushes_.load(std::memory_order_relaxed), dense_pushes_.load(std::memory_order_relaxed)};
  }

  uint32_t push(RunId run, const Exchange& exchange, Version pulled) override {
    Delay delay{.updates = count_push(pushes_, pulled.runs), .is_difference = differences_};
    if (!is_sparse_only(exchange)) delay.dense_updates = count_push(dense_pushes_, pulled.dense);
    partitions_.apply({&run, 1}, exchange, delay);
    return delay.updates;
  }

 private:
  /// Counts a push, and returns how many others came after the count was `pulled`.
  static uint32_t count_push(std::atomic<uint64_t>& pushes, uint64_t pulled) {
    const uint64_t before = pushes.fetch_add(1, std::memory_order_relaxed);
    return static_cast<uint32_t>(std::min<uint64_t>(before - std::min(before, pulled), UINT32_MAX));
  }

  PartitionSet& partitions_;
  bool differences_;
  std::atomic<uint64_t> pushes_ = 0;
  std::atomic<uint64_t> dense_pushes_ = 0;
};

}  // namespace

std::unique_ptr<UpdatePolicy> make_update_policy(const StoreSettings& settings,
                                                 PartitionSet& partitions) {
  if (settings.mode == Mode::kSync)
    return std::make_unique<SyncUpdates>(partitions, settings.sync_batches);
  return std::make_unique<ImmediateUpdates>(partitions, settings.mode == Mode::kGeo);
}

}  // namespace troupe
