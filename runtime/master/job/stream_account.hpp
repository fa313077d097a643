#pragma once

#include "messages/state.pb.h"
#include "runtime/host/warning_pace.hpp"
#include "runtime/master/job/stream_scores.hpp"
#include "runtime/master/job/task_queue.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe {

/// The part of a job's results that only a stream has: its scores, what it tolerates of bad rows
/// and unreadable tasks, and its verdicts on models. Methods throw when the job must fail. Not
/// thread-safe.
class StreamAccount {
 public:
  /// The summary lists at most this many skipped tasks, and as many changed ones.
  static constexpr int kListedTasks = 20;
  /// The job goes on without at least this many unreadable tasks in a row.
  static constexpr uint32_t kSkipsInARow = 10;

  /// The account keeps its totals in `summary`. All three arguments must outlive it.
  StreamAccount(const pb::Job& job, pb::Summary& summary, const Clock& clock);

  /// Notes that the rounds up to `last` began in an earlier epoch. The model may have seen their
  /// records, so those are not scored.
  void replay_until(uint32_t last) { replay_until_ = last; }
  /// Notes the highest version that the output folder holds.
  void note_version_on_disk(uint64_t version) { version_on_disk_ = version; }

  void add_scores(const pb::Stage& round, const pb::MetricSums& sums);
  /// Holds a report to --max-bad-rate. `file` is where bad rows are copied, and `count` is their
  /// number so far.
  void judge_bad_rows(const pb::Finished& finished, const std::string& file, uint64_t count);
  /// Decides what becomes of a task of a round that could not be read.
  TaskQueue::Ending judge_failed_read(const pb::TaskRead& read);
  void note_read_task() { progress_.clear_skipped_in_a_row(); }
  void note_source_losses(uint64_t changed_files, uint64_t lost_offsets);
  void end_round(const pb::Stage& round, const Metrics& metrics);

  /// Whether any model has been saved or held back.
  bool has_judged() const { return progress_.has_judged_records(); }
  /// Whether records have been trained since that last happened.
  bool has_learnt_more() const { return summary_.records_trained() > progress_.judged_records(); }
  /// Makes the model a candidate for saving, unless it is clearly worse than the last saved one.
  void end_validation(const pb::Scores& scores);
  bool has_candidate() const { return progress_.has_candidate(); }
  /// The folder for the next version. It is empty if the job has no output.
  std::string next_folder() const;
  void end_save(const pb::Stage& save);
  /// Notes whether the version that was just saved became the output folder's model. It does not
  /// while another version is pinned.
  void note_publication(bool published);
  /// Whether the last version that this epoch saved was published.
  bool is_published() const { return is_published_; }

  /// Makes the next checkpoint worth taking, even if nothing has been trained.
  void raise_revision() { ++revision_; }
  uint64_t revision() const { return revision_; }

  pb::Scores recent() const { return scores_.recent(); }
  pb::StreamTotals totals() const;
  /// Adds the scores to a copy of the summary.
  void complete(pb::Summary& summary) const;
  void save(pb::Progress& saved) const;
  void resume(const pb::Progress& saved);

 private:
  pb::StreamTotals& own_totals() { return *summary_.mutable_stream(); }

  const pb::Job& job_;
  pb::Summary& summary_;
  const Clock& clock_;
  StreamScores scores_;
  /// What a checkpoint stores, apart from the scores.
  pb::StreamProgress progress_;
  uint32_t replay_until_ = 0;
  uint64_t version_on_disk_ = 0;
  uint64_t revision_ = 0;
  bool is_published_ = false;
  WarningPace bad_row_warnings_;
};

}  // namespace troupe
