// The part of RunningJob that says how the job is doing.

#include <fmt/core.h>

#include "runtime/job/stages/stages.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

std::string RunningJob::waiting_for() const {
  const Tasks& inputs = inputs_of(plan_, stage_);
  if (!open_ || inputs.empty() || queue_.is_finished()) return "";
  const bool leased = !queue_.open().empty();
  const uint32_t task = number(leased ? queue_.open().begin()->first : queue_.free().front());
  const pb::Task& input = inputs[static_cast<int>(task)];
  if (!brought_.has_reader(input)) return ", waiting for a worker that brings " + input.path();
  return fmt::format(", waiting for task {} ({})", task, input.path());
}

pb::Status RunningJob::status() const {
  pb::Status status;
  *status.mutable_stage() = stage_;
  status.set_passes(job().passes());
  status.set_doing(stage_name(stage_) + waiting_for());
  const bool in_pass = stage_.kind() == pb::Stage::TRAIN && summary_.passes() < stage_.pass();
  status.set_records_trained(summary_.records_trained() + (in_pass ? metrics_.records() : 0));
  if (metrics_.records() > 0) *status.mutable_scores() = metrics_.scores();
  const bool training = stage_.kind() == pb::Stage::TRAIN;
  meter_.describe(clock_.now(), metrics_.records(), training ? stage_.pass() : 1,
                  training ? job().passes() : 1, status);
  return status;
}

pb::Summary RunningJob::summary() const {
  pb::Summary summary = summary_;
  summary.set_bad_rows(bad_rows_.count());
  return summary;
}

void RunningJob::take_sample(bool ends_pass) {
  pb::Sample sample;
  sample.set_seconds(elapsed());
  sample.set_pass(stage_.pass());
  sample.set_ends_pass(ends_pass);
  sample.set_records_trained(summary_.records_trained() + metrics_.records());
  *sample.mutable_train() = metrics_.scores();
  history_.add(std::move(sample));
}

}  // namespace troupe
