#pragma once

// This header provides the simulator together with its doctest fixture, `Simulated`.

#include "actors/sim/simulated.hpp"
#include "troupe/simulation.hpp"
