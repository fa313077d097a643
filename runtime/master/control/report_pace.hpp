#pragma once

#include "messages/wire.pb.h"

namespace troupe {

/// What the master knows of a training job whose allowances follow from its progress.
struct TrainingProgress {
  /// The batches that have been trained, and the share of all training that is done.
  uint64_t batches = 0;
  double fraction = 0;
  /// The size of the input of all the passes, or 0 if that is unknown.
  double bytes = 0;
  /// See Allowances::most_runs.
  uint64_t most_runs = 0;
};

/// The pace at which each of `feeders` feeders reports if the master decides nothing from their
/// progress. It is five reports a second, and fewer in a large cluster.
pb::Pace steady_pace(size_t feeders);

/// The pace in async and geo training. It is the steady pace, except that feeders report sooner as
/// the job nears a point at which its limit on runs grows or its learning rate falls. So those
/// happen on time however fast the job is, for a number of reports that does not grow with its
/// size.
pb::Pace training_pace(const pb::Job& job, const TrainingProgress& progress, size_t feeders);

}  // namespace troupe
