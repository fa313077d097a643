#include "runtime/tasks/feeding.hpp"

#include <spdlog/spdlog.h>

#include "runtime/profile.hpp"
#include "runtime/tasks/advice.hpp"

namespace troupe {

Slice Slice::take(uint32_t batches) {
  Slice front = *this;
  front.count = std::min(batches, count);
  first += front.count;
  count -= front.count;
  return front;
}

Packer::Packer(const Host& host, const pb::Job& job)
    : clock_(host.clock),
      maker_(host.disk, job.input(), Labels::kRequired, bad_row_policy(job)),
      graph_(job.graph()),
      profile_(job.profile()) {}

pb::Parcel Packer::pack(const Slice& slice) {
  const Window& window = *slice.window;
  const double share = static_cast<double>(slice.count) / window.batches();
  pb::Parcel parcel;
  *parcel.mutable_lease() = slice.lease;
  parcel.set_bytes(share * static_cast<double>(window.file_bytes));
  if (profile_) add_timing(*parcel.mutable_timings(), "read", share * slice.time_to_read.count());

  Stopwatch watch = profile_ ? Stopwatch(clock_, *parcel.mutable_timings()) : Stopwatch();
  for (uint32_t batch = slice.first; batch < slice.first + slice.count; ++batch) {
    pb::Batch& made = *parcel.add_batches() = maker_.make(window, batch);
    if (window.piped) made.set_hash(window.hash(batch));
  }
  watch.lap("parse");

  const pb::Stage& stage = slice.lease.stage();
  if (stage.kind() == pb::Stage::TRAIN && stage.pass() == 1 && slice.lease.task() == 0 &&
      parcel.batches(0).index() == 0) {
    if (const auto advice = advice_on_shared_ids(graph_, maker_.schema(), parcel.batches(0))) {
      spdlog::warn(*advice);
    }
  }
  return parcel;
}

}  // namespace troupe
