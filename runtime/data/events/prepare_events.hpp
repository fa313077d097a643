#pragma once

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe {

/// Prepares a job whose model ranks items. It reads the training files to list the items in the
/// job's dictionary. If the rows are events, it also writes records with histories into `folder`,
/// and the job that it returns reads those in place of its own files.
pb::Job prepare_events(const Host& host, pb::Job job, const std::string& folder);

}  // namespace troupe
