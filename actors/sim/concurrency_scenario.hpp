#pragma once

#include "actors/sim/simulation.hpp"
#include "messages/plan.pb.h"

namespace troupe {

struct ConcurrencyOutcome {
  pb::Summary summary;
  /// The fraction of the training time in which the average trainer was computing.
  double busy = 0;
};

/// Trains a real job on `trainers` trainers that truly work at the same time, with no faults. With
/// 0 `shards`, they are threads of one process that holds the parameters. Otherwise each is a node,
/// and so is each shard. The job reads its files through `host`.
///
/// A batch takes about a millisecond of simulated time, whatever the model. Some trainers are
/// slower than others, each batch varies, and now and then a trainer stalls.
ConcurrencyOutcome concurrency_scenario(Simulation& simulation, const Host& host,
                                        const pb::Plan& plan, uint32_t trainers, uint32_t shards);

}  // namespace troupe
