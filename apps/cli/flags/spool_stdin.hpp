#pragma once

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe::cli {

/// Copies each stream among the job's input files, such as stdin, to a temporary file that lasts as
/// long as this process. Returns the job with the copies in place of the streams.
pb::Job spooled(Disk& disk, pb::Job job);

}  // namespace troupe::cli
