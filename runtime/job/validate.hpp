#pragma once

#include "messages/job.pb.h"

namespace troupe {

/// Throws if a setting of a resolved job is out of range or does not suit the others.
void validate(const pb::Job& job);

void validate_checkpoint_interval(const pb::Job& job);

}  // namespace troupe
