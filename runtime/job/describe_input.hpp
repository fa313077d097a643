#pragma once

// The parts of resolving a job that look at its data.

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// For --format recordio: the input that the job's first file was converted from.
pb::Input converted_input(const Host& host, const pb::Job& job);

/// Fills in the columns or slots of a format that names its own. Throws if the job has no format,
/// and suggests one.
void describe_input(const Host& host, pb::Job& job);

}  // namespace troupe
