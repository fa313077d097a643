#pragma once

// The doctest fixture for simulations.

#include "actors/sim/simulated.hpp"
#include "troupe/simulation.hpp"
