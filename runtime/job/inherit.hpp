#pragma once

#include "messages/job.pb.h"

namespace troupe {

/// What a job takes from the one that trained its starting model: graph, input description,
/// optimiser and batching. A pipe command is code, so it is never taken from a model.
pb::Job inheritance(const pb::Job& parent);

/// Throws unless `job` gives the model the slots that it was trained on. Warns of what it drops.
void reconcile_with_parent(pb::Job& job, const pb::Job& parent);

}  // namespace troupe
