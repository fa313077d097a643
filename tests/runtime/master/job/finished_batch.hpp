#pragma once

#include "messages/wire.pb.h"

namespace troupe::test {

/// Returns a feeder's report of one batch of ten records.
inline pb::Finished finished_batch(const pb::Lease& lease, uint32_t batch) {
  pb::Finished finished;
  finished.mutable_report()->set_stage(lease.stage().number());
  pb::Finished::Batches& batches = *finished.add_tasks();
  batches.set_task(lease.task());
  batches.add_done(batch);
  batches.add_done(batch + 1);
  finished.mutable_sums()->set_records(10);
  finished.mutable_staleness()->set_batches(1);
  finished.set_parcels(1);
  return finished;
}

}  // namespace troupe::test
