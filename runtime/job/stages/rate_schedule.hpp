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

/// The batches [first, end) of a task, over which a job with `cool_down` lowers its learning rate.
struct Cooling {
  uint32_t first = 0;
  uint32_t end = 0;
};

/// Returns the cool-down of a pass whose last task has `batches` batches. It starts no sooner than
/// at the batch `earliest`.
Cooling cooling_of(uint32_t pass, uint32_t batches, uint32_t earliest = 0);

/// Returns the factor by which a cool-down multiplies a batch's learning rate. As in a schedule,
/// all the batches of one update get the same factor.
float cooled_rate(const pb::Job& job, Cooling cooling, uint32_t batch);

}  // namespace troupe
