#include "runtime/master/job/job_results.hpp"

#include <spdlog/spdlog.h>

#include "runtime/data/formats/format.hpp"
#include "runtime/host/stopwatch.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/master/job/calibration.hpp"
#include "runtime/master/job/task_failures.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe {

JobResults::JobResults(const pb::Plan& plan, const Clock& clock)
    : plan_(plan),
      clock_(clock),
      // A stream limits its bad rows as a rate.
      bad_rows_(job().has_stream() ? UINT64_MAX : job().max_bad_rows(), job().output()) {
  if (job().has_stream()) stream_.emplace(job(), summary_, clock);
  bad_rows_.resume(plan.bad_events(), plan.bad_event_bytes());
  summary_.set_passes(plan.only_save().passes());
  summary_.set_records_trained(plan.only_save().records_trained());
}

pb::Summary JobResults::summary() const {
  pb::Summary summary = summary_;
  summary.set_bad_rows(bad_rows_.count());
  if (stream_) stream_->complete(summary);
  return summary;
}

void JobResults::start_clock() {
  if (!started_) started_ = clock_.now();
}

double JobResults::train_seconds() const {
  return earlier_seconds_ + (started_ ? Seconds(clock_.now() - *started_).count() : 0);
}

void JobResults::add_batches(const pb::Finished& finished) {
  batches_ += finished.staleness().batches();
  label_order_.add(finished);
}

void JobResults::note_training(const pb::Stage& stage, const Metrics& metrics,
                               const pb::Report& report) {
  if (history_.is_due(train_seconds()) && metrics.records() > 0) take_sample(stage, metrics, false);
  for (const pb::Timing& timing : report.timings()) {
    add_timing(*summary_.mutable_timings(), timing.name(), timing.seconds());
  }
}

void JobResults::take_sample(const pb::Stage& stage, const Metrics& metrics, bool ends_pass) {
  pb::Sample sample;
  sample.set_seconds(train_seconds());
  sample.set_pass(stage.pass());
  sample.set_ends_pass(ends_pass);
  sample.set_records_trained(summary_.records_trained() + metrics.records());
  *sample.mutable_train() = stream_ ? stream_->recent() : metrics.scores();
  if (stream_ && sample.train().records() == 0) return;
  history_.add(std::move(sample));
}

void JobResults::note_cache_read(bool hit) {
  hit ? summary_.set_cache_hits(summary_.cache_hits() + 1)
      : summary_.set_cache_misses(summary_.cache_misses() + 1);
}

TaskQueue::Ending JobResults::judge_failed_read(const pb::TaskRead& read) {
  if (stream_ && read.lease().stage().kind() == pb::Stage::TRAIN)
    return stream_->judge_failed_read(read);
  return judge_failure(job(), read, summary_);
}

void JobResults::note_changed_task(const pb::Task& task, const pb::Stage& stage) {
  note_changed(task, stage, summary_);
}

void JobResults::begin_model() {
  model_.clear_partitions();
  for (uint32_t i = 0; i < job().partitions(); ++i) model_.add_partitions();
}

void JobResults::add_partition(const pb::SavedPartition& partition) {
  model_.mutable_partitions()->at(static_cast<int>(partition.partition())) = partition;
}

void JobResults::end_stage(const pb::Stage& stage, const Metrics& metrics,
                           double records_per_second) {
  switch (stage.kind()) {
    case pb::Stage::SCAN:
      break;
    case pb::Stage::TRAIN:
      end_pass(stage, metrics, records_per_second);
      break;
    case pb::Stage::EVALUATE:
      stage.part() == pb::Stage::VALID ? end_validation(stage, metrics) : end_test(metrics);
      if (metrics.samples_groups()) {
        spdlog::info(
            "{}: the group AUC is from a sample of the groups, because at most {} scores are kept",
            stage_name(stage), Metrics::kGroupedRecords);
      }
      break;
    case pb::Stage::SAVE:
      end_save(stage);
      break;
  }
}

void JobResults::end_pass(const pb::Stage& stage, const Metrics& metrics,
                          double records_per_second) {
  if (stream_) {
    summary_.set_train_seconds(train_seconds());
    return stream_->end_round(stage, metrics);
  }
  take_sample(stage, metrics, true);
  const pb::Scores scores = metrics.scores();
  *summary_.mutable_train() = scores;
  summary_.set_passes(stage.pass());
  summary_.set_records_trained(summary_.records_trained() + metrics.records());
  summary_.set_train_seconds(train_seconds());
  if (scores.has_words()) summary_.set_words_trained(summary_.words_trained() + scores.words());
  if (stage.pass() == job().passes() && plan_.valid().empty() && plan_.test().empty())
    *summary_.mutable_calibration() = calibration_of(metrics.save());
  // For a small table troupe may choose hundreds of passes, which would crowd out the other lines.
  const uint32_t every = job().choices().passes() ? std::max(job().passes() / 8, 1U) : 1;
  spdlog::log(stage.pass() % every == 0 ? spdlog::level::info : spdlog::level::debug,
              "pass {} of {}: {} records, {:.0f} a second, {}", stage.pass(), job().passes(),
              metrics.records(), records_per_second, describe(scores));
  if (const auto advice = label_order_.advice(find_format(job().input().format()).has_header);
      advice && stage.pass() == 1)
    spdlog::warn(*advice);
  if (const auto advice = advice_on_loss(job(), scores.loss())) spdlog::warn(*advice);
}

void JobResults::end_validation(const pb::Stage& stage, const Metrics& metrics) {
  const pb::Scores scores = metrics.final_scores();
  history_.add_validation(scores);
  if (stream_) return stream_->end_validation(scores);
  const bool best = !summary_.has_valid() || is_better(scores, summary_.valid());
  if (stage.pass() == 0) {
    spdlog::info("validation of the starting model: {}", describe(scores));
  } else {
    spdlog::info("validation after pass {}: {}{}", stage.pass(), describe(scores),
                 best ? "  (the best so far)" : "");
  }
  if (scores.has_groups()) spdlog::info("validation within groups: {}", describe_groups(scores));
  if (!best) return;
  summary_.set_best_pass(stage.pass());
  *summary_.mutable_valid() = scores;
  summary_.clear_test();
  if (plan_.test().empty()) *summary_.mutable_calibration() = calibration_of(metrics.save());
}

void JobResults::end_test(const Metrics& metrics) {
  *summary_.mutable_test() = metrics.final_scores();
  *summary_.mutable_calibration() = calibration_of(metrics.save());
}

void JobResults::end_save(const pb::Stage& stage) {
  *model_.mutable_job() = job();
  model_.mutable_job()->clear_output();
  model_.mutable_job()->clear_from_last_job();
  model_.mutable_job()->clear_stream();
  model_.clear_tables();
  for (const pb::TableSpec& table : tables_of(job().graph(), job().input()))
    *model_.add_tables() = table;
  model_.set_passes(summary_.passes());
  model_.set_records_trained(summary_.records_trained());
  model_.clear_test();
  model_.clear_valid();
  if (stream_) {
    stream_->end_save(stage);
  } else if (stage.folder() != job().output()) {
    return;
  }
  if (summary_.has_test()) *model_.mutable_test() = summary_.test();
  if (summary_.has_valid()) *model_.mutable_valid() = summary_.valid();
  summary_.set_model_digest(model_digest(model_));
}

void JobResults::add_stage_time(const pb::Stage& stage, Seconds time) {
  add_timing(*summary_.mutable_stage_timings(),
             stage.kind() == pb::Stage::TRAIN ? "train" : stage_name(stage), time.count());
}

void JobResults::note_rescue(const std::string& folder) {
  *summary_.mutable_failure() +=
      fmt::format("\n  the trained model is not lost: it is in {}", folder);
}

void JobResults::save(const pb::Stage& stage, pb::Progress& saved) const {
  *saved.mutable_summary() = summary();
  if (stage.kind() == pb::Stage::TRAIN) saved.mutable_summary()->set_train_seconds(train_seconds());
  saved.set_bad_row_bytes(bad_rows_.bytes());
  *saved.mutable_history() = history();
  if (stream_) stream_->save(saved);
}

void JobResults::resume(const pb::Progress& saved) {
  summary_ = saved.summary();
  history_ = History(saved.history());
  earlier_seconds_ = summary_.train_seconds();
  bad_rows_.resume(summary_.bad_rows(), saved.bad_row_bytes());
  if (stream_) stream_->resume(saved);
}

}  // namespace troupe
