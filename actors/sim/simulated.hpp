#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "actors/sim/simulation.hpp"

namespace troupe {

/// A doctest fixture for simulations. Use it like this:
///
/// TEST_CASE_FIXTURE(Simulated, "...") { check_seeds(100, scenario); }
struct Simulated {
  /// Runs `scenario` with `count` seeds, starting at `first`, and requires each to pass. It runs
  /// the first seed twice, and requires the same outcome. If the environment variable TROUPE_SEED
  /// is set, only that seed runs.
  void check_seeds(uint64_t count, const Simulation::Scenario& scenario, uint64_t first = 1) {
    if (const char* only = std::getenv("TROUPE_SEED")) {
      first = std::stoull(only);
      count = 1;
    }
    for (uint64_t seed = first; seed < first + count; ++seed) {
      const Simulation::Outcome outcome = Simulation::of(seed, scenario);
      REQUIRE_MESSAGE(!outcome.failure, describe(outcome, 200),
                      "to replay it, run this test with TROUPE_SEED=", seed);
      for (const auto& [kind, times] : outcome.faults) faults[kind] += times;
      if (seed != first) continue;
      REQUIRE_MESSAGE(Simulation::of(seed, scenario).digest == outcome.digest,
                      "the same seed gave two different runs: the scenario uses a clock, random "
                      "numbers or threads from outside the simulation");
    }
  }

  /// How many faults of each kind were injected, over all seeds.
  std::map<std::string, uint64_t> faults;
};

}  // namespace troupe
