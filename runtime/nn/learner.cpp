#include "runtime/nn/learner.hpp"

#include <cmath>

#include "runtime/data/format.hpp"
#include "runtime/error.hpp"
#include "runtime/nn/kernels/denormals.hpp"
#include "runtime/nn/metrics.hpp"

namespace troupe {

Learner::Learner(const pb::Job& job, const Clock& clock)
    : clock_(clock),
      network_(job.graph(), schema_of(job.input())),
      fetch_(job),
      profile_(job.profile()),
      learning_rate_(job.optimizer().learning_rate()) {}

pb::Report Learner::process(const pb::Parcel& parcel, Parameters& parameters) {
  [[maybe_unused]] const FlushDenormals flush;
  const pb::Lease& lease = parcel.lease();
  const Time start = clock_.now();
  pb::Report report;
  report.set_stage(lease.stage().number());
  report.set_task(lease.task());
  report.set_bytes(parcel.bytes());
  *report.mutable_timings() = parcel.timings();
  if (last_stage_ == report.stage()) {
    report.set_idle_seconds(Seconds(start - last_finished_).count());
  }

  Stopwatch watch = profile_ ? Stopwatch(clock_, *report.mutable_timings()) : Stopwatch();
  for (const pb::Batch& batch : parcel.batches()) {
    *report.add_tallies() = step(lease, batch, parameters, watch);
  }

  last_stage_ = report.stage();
  last_finished_ = clock_.now();
  report.set_busy_seconds(Seconds(last_finished_ - start).count());
  return report;
}

pb::Tally Learner::step(const pb::Lease& lease, const pb::Batch& batch, Parameters& parameters,
                        Stopwatch& watch) {
  const bool training = lease.stage().kind() == pb::Stage::TRAIN;
  Exchange& exchange = network_.bind(batch, watch);
  parameters.pull(exchange, training ? Unseen::kFirstValue : Unseen::kZeros);
  watch.lap("pull");

  const Outcome& outcome = network_.forward(watch);
  if (!std::isfinite(outcome.loss)) fail_on_loss(lease, batch, outcome.loss);
  pb::Tally result = tally(batch, outcome);
  if (!training) return result;
  if (fetch_.is_due(batch.index())) result.set_fetched(fetch_.describe(network_, outcome, result));

  network_.backward(watch);
  parameters.push({lease.stage().pass(), TaskId{lease.task()}, batch.index()}, exchange);
  watch.lap("push");
  return result;
}

void Learner::fail_on_loss(const pb::Lease& lease, const pb::Batch& batch, double loss) const {
  const pb::Stage& stage = lease.stage();
  throw Error(
      "the loss became {} in {}, task {} ({}), batch {}\n  try a lower --learning-rate than {:g}, "
      "or scale down large input values",
      std::isnan(loss) ? "NaN" : "infinite",
      stage.kind() == pb::Stage::TRAIN ? fmt::format("pass {}", stage.pass()) : "the test",
      lease.task(), lease.input().path(), batch.index(), learning_rate_);
}

}  // namespace troupe
