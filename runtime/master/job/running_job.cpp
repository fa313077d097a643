#include "runtime/master/job/running_job.hpp"

#include <fmt/core.h>

#include "runtime/job/stages/stages.hpp"
#include "runtime/job/stages/stream_stages.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {

std::string describe(const pb::Progress& progress) {
  const bool training = progress.stage().kind() == pb::Stage::TRAIN;
  return fmt::format(
      "{}, with {} records trained",
      progress.has_stream() ? stream_stage_name(progress.stage()) : stage_name(progress.stage()),
      progress.summary().records_trained() + (training ? progress.metrics().records() : 0));
}

RunningJob::RunningJob(pb::Plan plan, const Clock& clock)
    : clock_(clock),
      inputs_(std::move(plan)),
      results_(inputs_.plan(), clock),
      stage_run_(std::make_unique<StageRun>(
          job().has_stream() ? round_after({}) : first_stage(inputs_.plan(), inputs_.wants_scan()),
          inputs_, results_)),
      forecast_(inputs_.plan(), stage()),
      last_news_(clock.now()) {}

void RunningJob::move_to(pb::Stage stage) {
  stage_run_ = std::make_unique<StageRun>(std::move(stage), inputs_, results_, stage_run_->meter());
  has_begun_ = false;
  resumed_fraction_ = 0;
  tasks_done_ = 0;
}

StageProgress RunningJob::so_far() const {
  if (!has_begun_) return {resumed_fraction_};
  StageProgress so_far = stage_run_->meter().so_far(clock_.now());
  const bool saves = stage().kind() == pb::Stage::SAVE;
  if ((!saves && stage().kind() != pb::Stage::SCAN) || tasks_done_ == 0) return so_far;
  const double tasks = saves ? static_cast<double>(job().partitions())
                             : static_cast<double>(inputs_of(inputs_.plan(), stage()).size());
  so_far.fraction = std::min(tasks_done_ / tasks, 1.0);
  so_far.whole_seconds = so_far.seconds / so_far.fraction;
  return so_far;
}

pb::Status RunningJob::status() const {
  const bool has_batches =
      stage().kind() == pb::Stage::TRAIN || stage().kind() == pb::Stage::EVALUATE;
  const bool stalled = silence() >= (has_batches ? 1 : 3) * kStallTime;
  pb::Status status = stage_run_->status(clock_.now(), stalled);
  status.set_seconds_without_progress(silence().count());
  status.set_stalled(stalled);
  job().has_stream() ? describe_stream(status) : forecast_.describe(stage(), so_far(), status);
  return status;
}

void RunningJob::describe_stream(pb::Status& status) const {
  pb::StreamStatus& stream = *status.mutable_stream();
  *stream.mutable_totals() = results_.stream()->totals();
  stream.set_bad_rows(results_.bad_rows().count());
  stream.set_idle(is_between_rounds());
  status.set_stage_fraction_done(so_far().fraction);
  if (stage().kind() == pb::Stage::TRAIN) {
    status.clear_scores();
    if (stream.totals().has_recent()) *status.mutable_scores() = stream.totals().recent();
  }
  if (!stream.idle()) return;
  status.set_doing("waiting for new records");
  status.clear_bottleneck();
}

pb::Progress RunningJob::progress() const {
  pb::Progress saved;
  inputs_.save(saved);
  results_.save(stage(), saved);
  stage_run_->save(saved);
  return saved;
}

void RunningJob::resume(const pb::Progress& saved) {
  inputs_.resume();
  results_.resume(saved);
  pb::Stage resumed = saved.stage();
  // The job may have been started again with another --output.
  if (resumed.kind() == pb::Stage::SAVE)
    resumed.mutable_folder()->replace(0, saved.job().output().size(), job().output());
  move_to(std::move(resumed));
  stage_run_->resume(saved);
  resumed_fraction_ = stage_run_->meter().fraction();
}

void RunningJob::add_feeder(const pb::NodeInfo& node, const pb::Prepared& brought,
                            uint32_t closed_passes) {
  if (inputs_.add_files(node, brought, std::max(results_.passes(), closed_passes)))
    stage_run_->add_new_tasks();
}

void RunningJob::lose_feeder(NodeId node) {
  inputs_.forget(node);
  stage_run_->take_back(node);
}

void RunningJob::set_round(const Tasks& tasks) {
  inputs_.set_round(tasks);
  last_news_ = clock_.now();
}

void RunningJob::begin_publishing() {
  last_news_ = clock_.now();
  move_to(inputs_.plan().valid().empty() ? save_after(stage(), results_.stream()->next_folder())
                                         : validation_after(stage()));
}

void RunningJob::begin_stage() {
  last_news_ = clock_.now();
  results_.start_clock();
  stage_run_->begin(last_news_);
  has_begun_ = true;
  forecast_.begin_stage(stage(), last_news_, resumed_fraction_ > 0);
}

void RunningJob::task_read(NodeId node, const pb::TaskRead& read) {
  if (!stage_run_->expects(node, read)) return;
  last_news_ = clock_.now();
  if (!read.has_failure()) ++tasks_done_;
  stage_run_->task_read(read);
}

void RunningJob::report(NodeId node, const pb::Finished& finished) {
  if (!stage_run_->expects(node, finished)) return;
  last_news_ = clock_.now();
  stage_run_->report(finished);
}

void RunningJob::partition_saved(const pb::SavedPartition& partition) {
  last_news_ = clock_.now();
  ++tasks_done_;
  stage_run_->partition_saved(partition);
}

bool RunningJob::advance() {
  if (results_.has_failed()) {
    results_.note_rescue(stage().folder());
    return false;
  }
  if (const StreamAccount* stream = results_.stream()) {
    inputs_.set_round({});
    move_to(stream->has_candidate() ? save_after(stage(), stream->next_folder())
                                    : round_after(stage()));
    return true;
  }
  const auto next = next_stage(inputs_.plan(), stage(), results_.best_pass());
  next ? move_to(*next) : results_.bad_rows().summarise();
  return next.has_value();
}

bool RunningJob::fail(const std::string& message) {
  stage_run_->abandon();
  if (results_.has_failed()) return false;
  results_.fail(message);
  const bool trained = stage().kind() == pb::Stage::EVALUATE && results_.passes() > 0;
  if (!trained || job().output().empty() || job().has_stream()) return false;
  move_to(rescue_stage(inputs_.plan(), stage()));
  return true;
}

}  // namespace troupe
