#pragma once

// This folder is the master's account of one running job: what it reads, which tasks and batches of
// its current stage are done, and what it has produced. The classes are told what has happened, and
// send nothing. Every batch is counted exactly once, however often it is reported. DatasetQueue
// keeps a simpler account for clients that run a training loop of their own.

#include <memory>

#include "runtime/master/job/forecast.hpp"
#include "runtime/master/job/stage_run.hpp"

namespace troupe {

/// Describes a checkpoint's progress, such as "pass 2, with 1200 records trained".
std::string describe(const pb::Progress& progress);

/// Takes a job through its stages, with a new StageRun for each. Methods throw when the job must
/// fail. Not thread-safe.
class RunningJob {
 public:
  /// A job counts as stalled after this long without progress. Scans and saves report only whole
  /// tasks, so they get three times as long.
  static constexpr Seconds kStallTime{10};

  RunningJob(pb::Plan plan, const Clock& clock);
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;

  const pb::Job& job() const { return inputs_.job(); }
  JobInputs& inputs() { return inputs_; }
  const JobInputs& inputs() const { return inputs_; }
  JobResults& results() { return results_; }
  const JobResults& results() const { return results_; }
  /// `stage_run` and `stage` return the current stage. `advance`, `fail` and `resume` invalidate
  /// both references.
  StageRun& stage_run() { return *stage_run_; }
  const pb::Stage& stage() const { return stage_run_->stage(); }

  pb::Status status() const;
  /// Returns the time since the stage began or, if that is later, since the last report of a task,
  /// a batch or a saved partition. It is 0 while a stream waits for records.
  Seconds silence() const {
    return is_between_rounds() ? Seconds(0) : Seconds(clock_.now() - last_news_);
  }

  /// The master's part of a checkpoint. Do not call it between `end_stage` and `advance`.
  pb::Progress progress() const;
  /// A number that rises whenever the job has progress that a checkpoint should record.
  uint64_t revision() const {
    return results_.batches() + stage().number() + inputs_.train_tasks() +
           (results_.stream() != nullptr ? results_.stream()->revision() : 0);
  }
  /// Restores the progress that a checkpoint saved. Call it right after constructing this object
  /// from the plan that `resumed_plan` returns.
  void resume(const pb::Progress& saved);

  /// Adds a feeder's own files to the job, from the current stage on. The files are left out of
  /// finished passes, and of the first `closed_passes` passes, which some partition has closed.
  void add_feeder(const pb::NodeInfo& node, const pb::Prepared& brought, uint32_t closed_passes);
  /// Frees the node's unfinished tasks, and notes that it can no longer read its files.
  void lose_feeder(NodeId node);

  /// Gives a stream the tasks of its current round, which must not have begun.
  void set_round(const Tasks& tasks);
  /// Moves a stream that is between two rounds on to the first stage of publishing its model.
  void begin_publishing();

  void begin_stage();
  /// `task_read` and `report` count a worker's progress. They ignore a message about any stage but
  /// the open one, or about a task that the node does not hold.
  void task_read(NodeId node, const pb::TaskRead& read);
  void report(NodeId node, const pb::Finished& finished);
  void partition_saved(const pb::SavedPartition& partition);
  void end_stage() { stage_run_->end(clock_.now()); }
  /// Moves on to the next stage. Returns false if the job is over.
  bool advance();
  /// Notes a failure. Returns true if the job has moved on to one last stage, which saves the
  /// trained model so that a failed test or validation does not lose it.
  bool fail(const std::string& message);

 private:
  void move_to(pb::Stage stage);
  StageProgress so_far() const;
  bool is_between_rounds() const {
    return job().has_stream() && stage().kind() == pb::Stage::TRAIN &&
           inputs_.plan().train().empty();
  }
  void describe_stream(pb::Status& status) const;

  const Clock& clock_;
  JobInputs inputs_;
  JobResults results_;
  std::unique_ptr<StageRun> stage_run_;
  Forecast forecast_;
  Time last_news_;
  /// Whether the current stage has begun, and if not, how much of it a checkpoint had done.
  bool has_begun_ = false;
  double resumed_fraction_ = 0;
  /// The tasks that the current stage has read or saved.
  uint32_t tasks_done_ = 0;
};

}  // namespace troupe
