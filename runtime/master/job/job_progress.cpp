// The part of RunningJob that goes into a checkpoint and comes back from one.

#include <fmt/core.h>

#include "runtime/job/stages/rate_schedule.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/master/job/running_job.hpp"

namespace troupe {

pb::Plan resumed_plan(pb::Plan plan, const pb::Progress& progress) {
  pb::Job& job = *plan.mutable_job();
  job.set_partitions(progress.job().partitions());
  *job.mutable_input()->mutable_classes() = progress.job().input().classes();
  if (job.input().has_feed()) *job.mutable_input()->mutable_feed() = progress.job().input().feed();
  plan.mutable_train()->MergeFrom(progress.brought_train());
  plan.mutable_test()->MergeFrom(progress.brought_test());
  for (int i = 0; i < std::min(progress.task_rows_size(), plan.train_size()); ++i) {
    plan.mutable_train(i)->set_rows(progress.task_rows(i));
  }
  if (progress.job().has_dictionary()) *job.mutable_dictionary() = progress.job().dictionary();
  return plan;
}

std::string describe(const pb::Progress& progress) {
  const bool training = progress.stage().kind() == pb::Stage::TRAIN;
  return fmt::format(
      "{}, with {} records trained", stage_name(progress.stage()),
      progress.summary().records_trained() + (training ? progress.metrics().records() : 0));
}

pb::Progress RunningJob::progress() const {
  pb::Progress saved;
  *saved.mutable_job() = job();
  for (const pb::Task& task : plan_.train()) {
    if (task.has_fingerprint()) *saved.add_brought_train() = task;
    if (has_schedule(job())) saved.add_task_rows(task.rows());
  }
  for (const pb::Task& task : plan_.test()) {
    if (task.has_fingerprint()) *saved.add_brought_test() = task;
  }
  *saved.mutable_summary() = summary();
  if (stage_.kind() == pb::Stage::TRAIN) saved.mutable_summary()->set_train_seconds(elapsed());
  saved.set_bad_row_bytes(bad_rows_.bytes());
  *saved.mutable_history() = history();
  *saved.mutable_stage() = stage_;
  if (!open_ || stage_.kind() == pb::Stage::SAVE) return saved;
  queue_.save(saved);
  *saved.mutable_metrics() = metrics_.save();
  saved.set_known_bad_rows(known_bad_rows_);
  saved.set_bytes(meter_.bytes());
  return saved;
}

void RunningJob::resume(const pb::Progress& saved) {
  ordered_ = true;
  summary_ = saved.summary();
  history_ = History(saved.history());
  earlier_seconds_ = summary_.train_seconds();
  bad_rows_.resume(summary_.bad_rows(), saved.bad_row_bytes());
  stage_ = saved.stage();
  if (stage_.kind() == pb::Stage::SAVE) {
    stage_.mutable_folder()->replace(0, saved.job().output().size(), job().output());
  }
  if (!saved.has_metrics()) return;
  open_stage();
  queue_.restore(saved);
  metrics_.restore(saved.metrics());
  known_bad_rows_ = saved.known_bad_rows();
  meter_.resume(saved.bytes(), metrics_.records());
}

}  // namespace troupe
