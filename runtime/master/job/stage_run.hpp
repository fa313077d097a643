#pragma once

#include <optional>

#include "runtime/master/job/job_inputs.hpp"
#include "runtime/master/job/job_results.hpp"
#include "runtime/master/job/speed_meter.hpp"
#include "runtime/master/job/task_queue.hpp"

namespace troupe {

/// One stage of a job: its queue of tasks, and the scores of the batches that have been reported.
/// Each batch is counted once, however often it is reported. A stage leases tasks and takes reports
/// only while it is open. Methods throw when the job must fail. Not thread-safe.
class StageRun {
 public:
  /// `inputs` and `results` must outlive this object. Until the stage opens, its status uses
  /// `earlier`, the meter of the stage before.
  StageRun(pb::Stage stage, JobInputs& inputs, JobResults& results, const SpeedMeter& earlier = {});

  const pb::Stage& stage() const { return stage_; }
  const SpeedMeter& meter() const { return meter_; }
  /// The size of the stage's input, or 0 if that is unknown.
  double input_bytes() const { return input_bytes_; }
  /// The status of a `stalled` stage also names a task that it waits for.
  pb::Status status(Time now, bool stalled) const;

  /// Opens the stage, unless `resume` has done so, and starts to measure its speed.
  void begin(Time now);
  /// Adds the tasks that the plan has gained since the stage opened.
  void add_new_tasks();

  bool has_free_task() const { return queue_.has_free(); }
  /// Leases the next task that `node` may read, if one is free.
  std::optional<pb::Lease> lease(NodeId node);
  /// Frees the node's unfinished tasks. Their next leases leave out the batches already reported.
  void take_back(NodeId node);

  /// Whether `read` is about a lease that `node` holds now. If not, the caller must ignore it.
  bool expects(NodeId node, const pb::TaskRead& read) const;
  /// Whether `finished` is about tasks that `node` holds now, and is not a repeat. If not, the
  /// caller must ignore it.
  bool expects(NodeId node, const pb::Finished& finished) const;
  void task_read(const pb::TaskRead& read);
  void report(const pb::Finished& finished);
  void partition_saved(const pb::SavedPartition& partition);

  bool is_finished() const { return open_ && queue_.is_finished(); }
  /// Closes a finished stage, and passes what it found to the job's inputs and results.
  void end(Time now);
  /// Closes the stage of a job that has failed.
  void abandon() { open_ = false; }
  /// Returns the request that ends a training pass. It gives each task's number of runs, which
  /// every partition must confirm.
  pb::ClosePass runs_of_pass() const;
  /// The numbers of the tasks that could not be read to their end.
  std::vector<uint32_t> skipped_tasks() const;
  void pass_closed(const std::vector<pb::PassClosed>& replies);

  /// Fills in the stage's part of a checkpoint. A save stage records no tasks, so it starts over.
  void save(pb::Progress& saved) const;
  /// Opens the stage where the checkpoint left it, if it was open then.
  void resume(const pb::Progress& saved);

 private:
  const pb::Job& job() const { return inputs_.job(); }
  const pb::Task& input_of(TaskId task) const { return inputs_.input_of(stage_, task); }
  bool trains() const { return stage_.kind() == pb::Stage::TRAIN; }
  bool is_sync() const { return trains() && inputs_.mode() == Mode::kSync; }
  bool is_current(uint32_t stage) const { return open_ && stage == stage_.number(); }
  void open();
  void pass_over_late_tasks();
  void add_bad_row(const pb::BadRow& row);
  std::string waiting_for(bool stalled) const;

  pb::Stage stage_;
  JobInputs& inputs_;
  JobResults& results_;
  bool open_ = false;
  TaskQueue queue_;
  Metrics metrics_;
  SpeedMeter meter_;
  double input_bytes_ = 0;
  /// The number of rows that come before each task in this pass, and the pass's total. The
  /// learning-rate schedule uses these.
  std::vector<uint64_t> rows_before_;
  uint64_t rows_in_pass_ = 0;
  /// In training, the task that is leased last.
  std::optional<TaskId> last_task_;
  /// The number of bad rows that an earlier stage has already counted, and that this stage has not
  /// met again yet.
  uint64_t known_bad_rows_ = 0;
};

}  // namespace troupe
