#pragma once

// This file judges a finished model by its scores, so that a useless one never passes in silence.

#include <string>
#include <vector>

#include "messages/plan.pb.h"

namespace troupe {

/// Whether the job's result is the model that it started from, because no pass scored better.
bool kept_starting_model(const pb::Summary& summary);

/// Returns a warning, with its likely cause, for each fault that a job's result shows.
std::vector<std::string> warnings_about(const pb::Job& job, const pb::Summary& summary);

}  // namespace troupe
