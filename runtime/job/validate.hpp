#pragma once

#include "messages/job.pb.h"

namespace troupe {

/// Throws if a setting of a resolved job is out of range, or conflicts with another setting.
void validate(const pb::Job& job);

void validate_checkpoint_interval(const pb::Job& job);

/// Throws a UsageError if a setting of a stream is out of range.
void validate_stream(const pb::Stream& stream);

}  // namespace troupe
