#pragma once

#include "actors/sim/simulation.hpp"

namespace troupe {

struct ClusterSize {
  uint32_t trainers;
  uint32_t shards;
};

/// What the master does for a task, in a pass with no faults.
struct MasterWork {
  double messages = 0;
  /// By the real clock, so this does not follow from the seed.
  double seconds = 0;
};

/// A job on a cluster of that size, with the same tasks whatever the size. Its second pass is
/// measured. In its third the master and a shard crash, beside the faults that the seed draws.
MasterWork scale_scenario(Simulation& simulation, ClusterSize size);

}  // namespace troupe
