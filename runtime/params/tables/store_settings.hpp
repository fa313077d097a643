#pragma once

#include <optional>

#include "messages/job.pb.h"
#include "runtime/base/mode.hpp"
#include "runtime/params/exchange/placement.hpp"

namespace troupe {

/// Returns the optimiser that updates the job's dense parameters.
inline const pb::Optimizer& dense_optimizer_of(const pb::Job& job) {
  return job.has_dense_optimizer() ? job.dense_optimizer() : job.optimizer();
}

/// All that the tables and their updates need to know of a job. The fields mean what the job's
/// fields of the same names do.
struct StoreSettings {
  Placement placement = {};
  pb::Optimizer optimizer = {};
  std::optional<pb::Optimizer> dense_optimizer = {};
  uint64_t seed = 1;
  uint32_t batch_size = 1;
  uint32_t admit_after = 1;
  uint64_t evict_after = 0;
  Mode mode = Mode::kAsync;
  uint32_t sync_batches = 1;
  uint32_t dense_warm_up = 0;
  /// Set if the job cools down and has no schedule. See RowRates.
  bool spares_rare_rows = false;

  static StoreSettings of(const pb::Job& job);
};

}  // namespace troupe
