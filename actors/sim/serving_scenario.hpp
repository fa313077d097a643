#pragma once

#include "actors/sim/simulation.hpp"

namespace troupe {

/// Has a server follow a job while both suffer faults. Every version that the server publishes must
/// have the weights of a checkpoint that the ledger has held, or of the saved model. In the end the
/// server must have the job's final model.
void serving_scenario(Simulation& simulation);

}  // namespace troupe
