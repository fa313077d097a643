#include "runtime/feeder/parcel_maker.hpp"

#include <spdlog/spdlog.h>

#include "runtime/host/stopwatch.hpp"
#include "runtime/job/stages/advice.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe {

Slice Slice::take(uint32_t batches) {
  Slice front = *this;
  front.count = std::min(batches, count);
  first += front.count;
  count -= front.count;
  return front;
}

ParcelMaker::ParcelMaker(const Host& host, const pb::Job& job)
    : clock_(host.clock),
      maker_(host.disk, job.input(), Labels::kRequired, bad_row_policy(job.max_bad_rows())),
      job_(job) {
  job_.clear_dictionary();
}

pb::Parcel ParcelMaker::pack(const Slice& slice) {
  const Window& window = *slice.window;
  const double fraction = static_cast<double>(slice.count) / window.batches();
  pb::Parcel parcel;
  *parcel.mutable_lease() = slice.lease;
  parcel.set_bytes(fraction * static_cast<double>(window.file_bytes));
  if (job_.profile())
    add_timing(*parcel.mutable_timings(), "read", fraction * slice.time_to_read.count());

  const pb::Stage& stage = slice.lease.stage();
  const bool trains = stage.kind() == pb::Stage::TRAIN;
  Stopwatch watch = job_.profile() ? Stopwatch(clock_, *parcel.mutable_timings()) : Stopwatch();
  for (uint32_t batch = slice.first; batch < slice.first + slice.count; ++batch) {
    pb::Batch& made = *parcel.add_batches() =
        maker_.make(window, batch, trains ? RowUse::kTrain : RowUse::kScore);
    if (window.piped) made.set_hash(hash_of_lines(window.batch(batch)));
    made.set_seed(seed_of_batch(job_, slice.lease, made.index()));
    made.set_rate_factor(scheduled_rate(job_, slice.lease, made.index()) *
                         cooled_rate(job_, slice.cooling, made.index()));
  }
  watch.lap("parse");

  if (trains && stage.pass() == 1 && slice.lease.task() == 0 && parcel.batches(0).index() == 0) {
    if (const auto advice =
            advice_on_shared_ids(job_.graph(), maker_.schema(), parcel.batches(0))) {
      spdlog::warn(*advice);
    }
    if (const auto advice = advice_on_negatives(job_.input(), parcel.batches(0)))
      spdlog::warn(*advice);
  }
  return parcel;
}

}  // namespace troupe
