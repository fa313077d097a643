#pragma once

#include "messages/wire.pb.h"

namespace troupe {

/// Throws a UsageError that lists the schedules, unless the job names one.
void check_schedule(const pb::Job& job);

inline bool has_schedule(const pb::Job& job) {
  return job.schedule() != "constant" || job.warm_up() > 0;
}

/// What the learning rate is multiplied by for a batch. It follows from the batch's name, and is
/// the same for all that reach a partition as one update.
float scheduled_rate(const pb::Job& job, const pb::Lease& lease, uint32_t batch);

}  // namespace troupe
