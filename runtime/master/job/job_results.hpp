#pragma once

#include <optional>

#include "messages/state.pb.h"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/host/clock.hpp"
#include "runtime/job/stages/advice.hpp"
#include "runtime/master/job/history.hpp"
#include "runtime/master/job/stream_account.hpp"
#include "runtime/master/job/task_queue.hpp"
#include "runtime/metrics/metrics.hpp"
#include "runtime/metrics/staleness.hpp"

namespace troupe {

/// What a job has produced over all its stages: its summary, its history, its bad rows and the
/// description of its saved model. Not thread-safe.
class JobResults {
 public:
  /// `plan` and `clock` must outlive this object.
  JobResults(const pb::Plan& plan, const Clock& clock);
  JobResults(const JobResults&) = delete;
  JobResults& operator=(const JobResults&) = delete;

  pb::Summary summary() const;
  const History::Samples& history() const { return history_.samples(); }
  /// The manifest to commit after a save stage.
  const pb::SavedModel& model() const { return model_; }
  const BadRowCounter& bad_rows() const { return bad_rows_; }
  /// The results that only a stream has. It is null for any other job.
  StreamAccount* stream() { return stream_ ? &*stream_ : nullptr; }
  const StreamAccount* stream() const { return stream_ ? &*stream_ : nullptr; }
  bool has_failed() const { return summary_.has_failure(); }
  /// The number of finished passes, and the records in them.
  uint32_t passes() const { return summary_.passes(); }
  uint64_t records_trained() const { return summary_.records_trained(); }
  /// The pass with the best validation scores, or 0 if none has been validated.
  uint32_t best_pass() const { return summary_.best_pass(); }
  /// The batches counted since this object was made. Those in a resumed checkpoint are not
  /// included.
  uint64_t batches() const { return batches_; }
  /// The staleness of all the batches that have been trained, and their number.
  const pb::Staleness& staleness() const { return summary_.staleness(); }
  /// In sync mode, one run of the last step that was counted.
  const std::optional<RunId>& last_whole_step() const { return last_whole_step_; }

  /// The time since the job's first stage opened, without the time that a recovery has lost.
  double train_seconds() const;
  /// Starts to measure the training time, unless that has begun.
  void start_clock();
  void add_batches(const pb::Finished& finished);
  void note_staleness(const pb::Staleness& more) {
    add_staleness(*summary_.mutable_staleness(), more);
  }
  void note_whole_step(const RunId& run) { last_whole_step_ = run; }
  /// Throws if the row is one more than --max-bad-rows allows.
  void add_bad_row(const pb::BadRow& row) { unwritten_bad_rows_ += bad_rows_.add(row); }
  /// Returns the text that the file of bad rows has gained since the last call. The caller must
  /// write it.
  std::string take_bad_row_text() { return std::exchange(unwritten_bad_rows_, {}); }
  /// Adds a training report's timings, and a sample of `metrics` to the history if one is due.
  void note_training(const pb::Stage& stage, const Metrics& metrics, const pb::Report& report);
  void note_cache_read(bool hit);
  /// Decides what becomes of a task that could not be read. Throws if the job must fail.
  TaskQueue::Ending judge_failed_read(const pb::TaskRead& read);
  /// Notes that a task's pipe command printed other records when it was run again.
  void note_changed_task(const pb::Task& task, const pb::Stage& stage);
  /// Empties the model's list of partitions, for a save stage to fill.
  void begin_model();
  void add_partition(const pb::SavedPartition& partition);

  /// Takes in the scores of a finished stage. `records_per_second` is only logged.
  void end_stage(const pb::Stage& stage, const Metrics& metrics, double records_per_second);
  void add_stage_time(const pb::Stage& stage, Seconds time);
  void fail(const std::string& message) { summary_.set_failure(message); }
  /// Adds to the failure's message that the trained model was saved in `folder`.
  void note_rescue(const std::string& folder);

  /// Fills in this object's part of a checkpoint that is taken during `stage`.
  void save(const pb::Stage& stage, pb::Progress& saved) const;
  void resume(const pb::Progress& saved);

 private:
  const pb::Job& job() const { return plan_.job(); }
  void take_sample(const pb::Stage& stage, const Metrics& metrics, bool ends_pass);
  void end_pass(const pb::Stage& stage, const Metrics& metrics, double records_per_second);
  void end_validation(const pb::Stage& stage, const Metrics& metrics);
  void end_test(const Metrics& metrics);
  void end_save(const pb::Stage& stage);

  const pb::Plan& plan_;
  const Clock& clock_;
  pb::Summary summary_;
  History history_;
  pb::SavedModel model_;
  BadRowCounter bad_rows_;
  std::string unwritten_bad_rows_;
  LabelOrder label_order_;
  std::optional<StreamAccount> stream_;
  uint64_t batches_ = 0;
  std::optional<RunId> last_whole_step_;
  std::optional<Time> started_;
  /// The training time that the resumed checkpoint had counted.
  double earlier_seconds_ = 0;
};

}  // namespace troupe
