#pragma once

#include "actors/sim/simulation.hpp"

namespace troupe {

/// The scenario of `troupe simulate`. It runs a cluster of the real roles, in a shape that the seed
/// chooses, which trains and may also serve a key-value client under faults.
void cluster_scenario(Simulation& simulation);

/// The scenario of `troupe simulate --streams`. Such a cluster trains on files as they arrive.
void stream_scenario(Simulation& simulation);

}  // namespace troupe
