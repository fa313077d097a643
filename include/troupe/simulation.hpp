#pragma once

// This header provides the simulator, which runs nodes and actors under faults that a seed chooses.

#include "actors/sim/sim_node.hpp"
