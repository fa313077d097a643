#include "actors/sim/cluster_scenario.hpp"
#include "actors/sim/simulated.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Simulated, "simulated clusters train every record of a stream once") {
  check_seeds(100, stream_scenario);
  CHECK((faults.size() >= 16 || std::getenv("TROUPE_SEED") != nullptr));
}

}  // namespace troupe::test
