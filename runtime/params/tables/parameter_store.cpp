#include "runtime/params/tables/parameter_store.hpp"

#include "runtime/base/error.hpp"

namespace troupe {

ParameterStore::ParameterStore(const TableSpecs& specs, const StoreSettings& settings,
                               OwnedPartitions owned, const Budget* budget)
    : PartitionSet(specs, settings, owned, budget), policy_(make_update_policy(settings, *this)) {}

void ParameterStore::begin_job(const StoreSettings& settings) {
  adopt(settings);
  policy_ = make_update_policy(settings, *this);
}

void ParameterStore::begin_epoch(uint64_t epoch) {
  const std::lock_guard lock(users_);
  epoch_ = epoch;
}

std::shared_lock<std::shared_mutex> ParameterStore::enter(uint64_t epoch) {
  std::shared_lock lock(users_);
  if (epoch != epoch_)
    throw Error("this trainer's epoch is over, so it may no longer use the tables");
  return lock;
}

uint64_t ParameterStore::settle(std::optional<RunId> whole) {
  if (whole) policy_->settle(*whole);
  return steps();
}

std::set<TaskId> ParameterStore::close_pass(const pb::ClosePass& pass) {
  std::set<TaskId> changed;
  const auto close = [&](Partition& partition) {
    if (const auto tasks = partition.close_pass(pass)) {
      return changed.insert(tasks->begin(), tasks->end());
    }
    throw Error(
        "the batches that shard {} applied in pass {} are not the ones that were read\n  if you "
        "use a pipe command, make it print the same records every time; otherwise this is a bug in "
        "troupe",
        tables().owned.rank, pass.pass());
  };
  policy_->close_pass(pass.pass(), [&] { with_each(close); });
  return changed;
}

}  // namespace troupe
