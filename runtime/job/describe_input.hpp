#pragma once

// This file has the steps of resolving a job that need to read its data.

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Returns the input description that `troupe convert` stored in the job's first training file. It
/// implements --format recordio.
pb::Input converted_input(const Host& host, const pb::Job& job);

/// Fills in the job's columns or slots from its training data, for formats whose files name them.
/// If the job has no format, throws an error that suggests one.
void describe_input(const Host& host, pb::Job& job);

}  // namespace troupe
