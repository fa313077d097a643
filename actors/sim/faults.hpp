#pragma once

#include "actors/sim/sim_processes.hpp"

namespace troupe {

/// Each returns what it did, or nothing if it could do nothing.
using Faults = std::map<std::string, std::function<std::string()>>;

/// Those that any simulation has. `repeatable` must outlive them.
Faults usual_faults(SimProcesses& processes, const SimNetwork::Frames& repeatable);

/// Every exposed process dies at once.
std::string crash_everything(SimProcesses& processes, bool powerless);

}  // namespace troupe
