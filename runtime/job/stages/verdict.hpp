#pragma once

// This file judges a finished model by its scores, so that a useless one never passes in silence.

#include <string>
#include <vector>

#include "messages/plan.pb.h"

namespace troupe {

/// Returns a warning, with its likely cause, for each fault that a job's result shows.
std::vector<std::string> warnings_about(const pb::Job& job, const pb::Summary& summary);

}  // namespace troupe
