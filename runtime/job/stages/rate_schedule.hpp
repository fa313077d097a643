#pragma once

#include "messages/wire.pb.h"

namespace troupe {

/// Throws a UsageError that lists the schedules if the job's schedule is not one of them.
void check_schedule(const pb::Job& job);

/// Whether the learning rate changes during the job.
inline bool has_schedule(const pb::Job& job) {
  return job.schedule() != "constant" || job.warm_up() > 0;
}

/// Returns the factor by which a batch's learning rate is multiplied. It depends on the batch's
/// pass, task and index, not on timing. All the batches that reach a partition as one update get
/// the same factor.
float scheduled_rate(const pb::Job& job, const pb::Lease& lease, uint32_t batch);

}  // namespace troupe
