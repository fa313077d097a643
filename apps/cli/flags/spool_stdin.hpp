#pragma once

#include "messages/job.pb.h"
#include "runtime/host/host.hpp"

namespace troupe::cli {

/// Copies each stream among the job's files, such as stdin, to a file that lasts as long as this
/// process, and names that in its place.
pb::Job spooled(Disk& disk, pb::Job job);

}  // namespace troupe::cli
