#include "runtime/master/job/stream_account.hpp"

#include <spdlog/spdlog.h>

#include <cmath>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/job/stages/stream_stages.hpp"
#include "runtime/storage/model_versions.hpp"

namespace troupe {
namespace {

/// Returns how many bad rows a stream takes at once, when it has had none for a long time.
double full_credit(const pb::Job& job) {
  constexpr double kRowsInAdvance = 10'000;
  return static_cast<double>(job.max_bad_rows()) + job.stream().max_bad_rate() * kRowsInAdvance;
}

void keep_latest(google::protobuf::RepeatedPtrField<pb::TaskFailure>& failures) {
  const int extra = failures.size() - StreamAccount::kListedTasks;
  if (extra > 0) failures.DeleteSubrange(0, extra);
}

/// Throws unless the job may go on without a range of offsets that could not be read.
void require_allowed_gap(const pb::Job& job, const pb::TaskRead& read) {
  if (read.gone() && job.stream().allow_gaps()) return;
  const pb::KafkaRange& range = read.lease().input().kafka();
  throw Error("topic {}, partition {}: offsets {} to {} cannot be read: {}\n  {}",
              quote(range.topic()), range.partition(), range.begin(), range.end() - 1,
              in_one_line(read.failure()),
              read.gone() ? "to go on without them, pass --allow-gaps"
                          : "once that is fixed, start the job again");
}

}  // namespace

StreamAccount::StreamAccount(const pb::Job& job, pb::Summary& summary, const Clock& clock)
    : job_(job), summary_(summary), clock_(clock), scores_(job.stream().score_window()) {
  progress_.set_bad_row_credit(full_credit(job));
}

void StreamAccount::add_scores(const pb::Stage& round, const pb::MetricSums& sums) {
  if (round.pass() > replay_until_) return scores_.add(sums);
  own_totals().set_unscored_records(own_totals().unscored_records() + sums.records());
}

// The credit is capped last, so that a large report may have as large a share of bad rows as a
// small one.
void StreamAccount::judge_bad_rows(const pb::Finished& finished, const std::string& file,
                                   uint64_t count) {
  const double bad = finished.bad_rows_size();
  const double rate = job_.stream().max_bad_rate();
  const double rows = static_cast<double>(finished.sums().records()) + bad;
  progress_.set_bad_row_credit(
      std::min(progress_.bad_row_credit() + rate * rows - bad, full_credit(job_)));
  if (finished.bad_rows().empty()) return;
  const std::string& latest = finished.bad_rows().rbegin()->error();
  if (progress_.bad_row_credit() < 0) {
    throw Error(
        "{}\n  bad rows come faster than --max-bad-rate {:g} allows, and are copied to {}\n  "
        "remove the input that has them, or raise --max-bad-rate",
        latest, rate, file);
  }
  // The job's first bad rows have each had a warning of their own.
  if (bad_row_warnings_.allows(clock_.now()) && std::cmp_greater(count, finished.bad_rows_size()))
    spdlog::warn("bad rows skipped so far: {}; the latest is {}", count, latest);
}

TaskQueue::Ending StreamAccount::judge_failed_read(const pb::TaskRead& read) {
  const pb::Lease& lease = read.lease();
  const uint32_t attempts = lease.failures() + 1;
  if (!read.gone() && attempts < job_.task_attempts()) {
    spdlog::warn("attempt {} of {} failed: {}", attempts, job_.task_attempts(),
                 in_one_line(read.failure()));
    return TaskQueue::Ending::kTryAgain;
  }
  if (lease.input().has_kafka()) require_allowed_gap(job_, read);
  const bool deleted_early =
      read.gone() && !lease.input().has_kafka() && lease.stage().pass() <= replay_until_;
  if (!deleted_early && !lease.input().has_kafka()) {
    progress_.set_skipped_in_a_row(progress_.skipped_in_a_row() + 1);
    if (progress_.skipped_in_a_row() > std::max<uint64_t>(kSkipsInARow, job_.max_failed_tasks())) {
      throw Error(
          "{}\n  {} tasks in a row could not be read; to go on without them, raise "
          "--max-failed-tasks",
          read.failure(), progress_.skipped_in_a_row());
    }
  }
  spdlog::warn("{} goes on without {}{}: {}{}", stream_stage_name(lease.stage()),
               read.batches() > 0 ? "the rest of " : "", lease.input().path(),
               in_one_line(read.failure()),
               deleted_early ? "\n  a recovery needed it again; with --delete-trained, troupe "
                               "deletes each file as soon as that is safe"
                             : "");
  own_totals().set_skipped_tasks(own_totals().skipped_tasks() + 1);
  pb::TaskFailure& failure = *summary_.add_skipped();
  *failure.mutable_task() = lease.input();
  failure.set_stage(stream_stage_name(lease.stage()));
  failure.set_cause(read.failure());
  keep_latest(*summary_.mutable_skipped());
  return TaskQueue::Ending::kSkipped;
}

void StreamAccount::note_source_losses(uint64_t changed_files, uint64_t lost_offsets) {
  if (changed_files + lost_offsets == 0) return;
  own_totals().set_changed_files(own_totals().changed_files() + changed_files);
  own_totals().set_lost_offsets(own_totals().lost_offsets() + lost_offsets);
  raise_revision();
}

void StreamAccount::end_round(const pb::Stage& round, const Metrics& metrics) {
  summary_.set_passes(round.pass());
  summary_.set_records_trained(summary_.records_trained() + metrics.records());
  if (const pb::Scores scores = metrics.scores(); scores.has_words())
    summary_.set_words_trained(summary_.words_trained() + scores.words());
  keep_latest(*summary_.mutable_changed());
}

void StreamAccount::end_validation(const pb::Scores& scores) {
  progress_.set_judged_records(summary_.records_trained());
  const double before = summary_.valid().loss();
  const bool is_worse =
      summary_.has_valid() && scores.loss() > before + std::abs(before) * job_.stream().hold_back();
  own_totals().set_is_holding_back(is_worse || !std::isfinite(scores.loss()));
  if (!own_totals().is_holding_back()) {
    *progress_.mutable_candidate() = scores;
    return spdlog::info("validation after {} records: {}", summary_.records_trained(),
                        describe(scores));
  }
  own_totals().set_held_back(own_totals().held_back() + 1);
  spdlog::warn(
      "the model is held back after {} records: its validation loss is {:.4g}{}\n  check the new "
      "records, or raise --hold-back from {:g}",
      summary_.records_trained(), scores.loss(),
      summary_.has_valid() ? fmt::format(", and that of the last saved one is {:.4g}", before) : "",
      job_.stream().hold_back());
}

std::string StreamAccount::next_folder() const {
  if (job_.output().empty()) return "";
  return version_folder(job_.output(), std::max(version_on_disk_, summary_.stream().version()) + 1);
}

void StreamAccount::end_save(const pb::Stage& save) {
  progress_.set_judged_records(summary_.records_trained());
  if (has_candidate()) {
    *summary_.mutable_valid() = progress_.candidate();
    summary_.set_best_pass(save.pass());
    progress_.clear_candidate();
  }
  if (save.folder().empty()) return;
  // A save that is done again after a recovery keeps its folder, which is named by its version.
  own_totals().set_version(std::stoull(save.folder().substr(save.folder().rfind('/') + 1)));
  own_totals().set_version_records(summary_.records_trained());
}

void StreamAccount::note_publication(bool published) {
  is_published_ = published;
  if (published) own_totals().set_published(own_totals().published() + 1);
  spdlog::info("version {}, with {} records trained, is {}", own_totals().version(),
               own_totals().version_records(),
               published ? "published in " + job_.output()
                         : "saved but not published, because troupe rollback has pinned another");
}

pb::StreamTotals StreamAccount::totals() const {
  pb::StreamTotals totals = summary_.stream();
  if (pb::Scores scores = recent(); scores.records() > 0) totals.mutable_recent()->Swap(&scores);
  return totals;
}

void StreamAccount::complete(pb::Summary& summary) const {
  *summary.mutable_stream() = totals();
  if (pb::Scores scores = scores_.all(); scores.records() > 0)
    summary.mutable_train()->Swap(&scores);
}

void StreamAccount::save(pb::Progress& saved) const {
  scores_.save(*saved.mutable_stream() = progress_);
}

void StreamAccount::resume(const pb::Progress& saved) {
  scores_.resume(saved.stream());
  progress_ = saved.stream();
  progress_.clear_scored();
  progress_.clear_recent();
  // Limits that the user has raised take effect at once.
  const double raised = std::max(full_credit(job_) - full_credit(saved.job()), 0.0);
  progress_.set_bad_row_credit(progress_.bad_row_credit() + raised);
}

}  // namespace troupe
