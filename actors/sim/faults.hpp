#pragma once

#include "actors/sim/sim_processes.hpp"

namespace troupe {

/// Faults by name. Each function injects its fault and returns what it did, or an empty string if
/// it could do nothing.
using Faults = std::map<std::string, std::function<std::string()>>;

/// Returns the faults that every simulation has. `repeatable` must outlive them.
Faults usual_faults(SimProcesses& processes, const SimNetwork::Frames& repeatable);

/// Kills every process that is not sturdy, all at once. `powerless` makes it a power cut.
std::string crash_everything(SimProcesses& processes, bool powerless);

}  // namespace troupe
