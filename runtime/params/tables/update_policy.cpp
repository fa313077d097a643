#include "runtime/params/tables/update_policy.hpp"

#include "runtime/params/tables/geo_updates.hpp"
#include "runtime/params/tables/sync_updates.hpp"

namespace troupe {
namespace {

/// Async mode: a run's gradients are applied as soon as they come.
class AsyncUpdates final : public UpdatePolicy {
 public:
  explicit AsyncUpdates(PartitionSet& partitions) : partitions_(partitions) {}

  void push(RunId run, Exchange& exchange) override { partitions_.apply({&run, 1}, exchange); }

 private:
  PartitionSet& partitions_;
};

}  // namespace

std::unique_ptr<UpdatePolicy> make_update_policy(const StoreSettings& settings,
                                                 PartitionSet& partitions) {
  switch (settings.mode) {
    case Mode::kSync:
      return std::make_unique<SyncUpdates>(partitions, settings.sync_batches);
    case Mode::kGeo:
      return std::make_unique<GeoUpdates>(partitions);
    case Mode::kAsync:
      break;
  }
  return std::make_unique<AsyncUpdates>(partitions);
}

}  // namespace troupe
