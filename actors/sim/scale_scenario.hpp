#pragma once

#include "actors/sim/simulation.hpp"

namespace troupe {

struct ClusterSize {
  uint32_t trainers;
  uint32_t shards;
};

/// What one task costs the master, in a pass with no faults.
struct MasterWork {
  double messages = 0;
  /// The time is measured by the real clock, so it does not follow from the seed.
  double seconds = 0;
};

/// Runs one job on a cluster of `size`, with the same tasks whatever the size, and returns the
/// master's work in the second pass. In the third pass the master and a shard crash, in addition to
/// the faults that the seed chooses.
MasterWork scale_scenario(Simulation& simulation, ClusterSize size);

}  // namespace troupe
