#pragma once

#include "messages/job.pb.h"

namespace troupe {

/// Throws if a setting of a resolved job is out of range, or conflicts with another setting.
void validate(const pb::Job& job);

void validate_checkpoint_interval(const pb::Job& job);

}  // namespace troupe
