#pragma once

// This file tells the servers that follow a job what to serve. A failure to do so is only a
// warning, because the job does not need them.

#include "runtime/master/cluster/job_record.hpp"
#include "runtime/master/control/master_io.hpp"

namespace troupe {

/// Publishes the record's newest checkpoint, if it is fit to be served. It must be committed.
void publish_to_servers(const MasterContext& context, const JobRecord& record);
/// Publishes that the job has finished with the model that `summary` describes.
void publish_to_servers(const MasterContext& context, const pb::Summary& summary);

}  // namespace troupe
