#pragma once

#include <map>
#include <mutex>

#include "runtime/params/tables/update_policy.hpp"

namespace troupe {

/// Geo mode: a run brings the difference that several SGD steps made to its copy of the weights.
///
/// Runs that start from the same weights each go the whole way, so their sum would overshoot. A
/// dense difference is therefore divided by the number of runs that overlapped it. Runs mostly
/// touch different sparse rows, which learn better if their differences are left as they are.
class GeoUpdates final : public UpdatePolicy {
 public:
  explicit GeoUpdates(PartitionSet& partitions) : partitions_(partitions) {}

  void open(RunId run) override;
  void push(RunId run, Exchange& exchange) override;
  void close_pass(uint32_t pass, const Action& close) override;

 private:
  /// Counts this run's push, and returns how many others came since the run was opened.
  uint64_t count_push(RunId run);

  PartitionSet& partitions_;
  std::mutex mutex_;
  uint64_t pushes_ = 0;
  /// For each open run, what `pushes_` was when it was opened.
  std::map<RunId, uint64_t> opened_at_;
};

}  // namespace troupe
