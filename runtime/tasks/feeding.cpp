#include "runtime/tasks/feeding.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/scan.hpp"
#include "runtime/error.hpp"
#include "runtime/profile.hpp"
#include "runtime/tasks/advice.hpp"
#include "runtime/tasks/stages.hpp"

namespace troupe {

Slice Slice::take(uint32_t batches) {
  Slice front = *this;
  front.count = std::min(batches, count);
  first += front.count;
  count -= front.count;
  return front;
}

LeasedTask::Next LeasedTask::read() {
  try {
    if (lease_.stage().kind() == pb::Stage::SCAN) {
      *end_.mutable_scan() = Survey(*job_).scan(host_, lease_.input(), stop_);
    } else if (auto window = next_window()) {
      return std::move(*window);
    }
  } catch (const Error& error) {
    end_.set_failure(error.what());
  }
  reader_.reset();
  *end_.mutable_lease() = lease_;
  end_.mutable_lease()->clear_done();
  return end_;
}

std::optional<Slice> LeasedTask::next_window() {
  const Time start = host_.clock.now();
  if (!reader_) {
    reader_.emplace(host_, job_->input(), lease_.input(), Labels::kRequired,
                    batching_of(*job_, lease_), stop_);
  }
  auto window = reader_->next();
  if (!window) return std::nullopt;
  const uint32_t batches = window->batches();
  end_.set_batches(end_.batches() + batches);
  for (uint32_t i = 0; window->piped && i < batches; ++i)
    end_.set_hash(end_.hash() + window->hash(i));
  return Slice{lease_, std::make_shared<Window>(std::move(*window)), 0, batches,
               host_.clock.now() - start};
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
