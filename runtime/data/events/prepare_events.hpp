#pragma once

#include "messages/job.pb.h"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/host/host.hpp"

namespace troupe {

/// Prepares a job whose model ranks items. It reads the training files to list the items in the
/// job's dictionary. If the rows are events, it also writes records with histories into `folder`,
/// and the job that it returns reads those in place of its own files. The events that it
/// skips then go to `bad_rows`.
pb::Job prepare_events(const Host& host, pb::Job job, const std::string& folder,
                       BadRowLog& bad_rows);

}  // namespace troupe
