#pragma once

// Nodes and actors under seeded faults.

#include "actors/sim/sim_node.hpp"
