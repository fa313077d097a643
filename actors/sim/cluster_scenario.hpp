#pragma once

#include "actors/sim/simulation.hpp"

namespace troupe {

/// What `troupe simulate` runs: a cluster of the real roles, in a shape that the seed draws, which
/// trains and serves a key-value client under faults.
void cluster_scenario(Simulation& simulation);

}  // namespace troupe
