#include "actors/sim/serving_scenario.hpp"

#include "actors/sim/simulated.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Simulated,
                  "a server that follows a job under faults serves only what was committed") {
  size_t checkpoints = 0;
  check_seeds(40, serving_scenario);
  for (const std::string& line : Simulation::of(1, serving_scenario).timeline)
    checkpoints += line.find("is at version checkpoint-") != std::string::npos ? 1 : 0;
  CHECK(checkpoints > 2);
  CHECK(faults["crash"] > 0);
}

}  // namespace troupe::test
