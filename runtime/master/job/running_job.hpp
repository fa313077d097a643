#pragma once

#include <optional>

#include "messages/wire.pb.h"
#include "runtime/base/mode.hpp"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/job/stages/advice.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/job/stages/worker_files.hpp"
#include "runtime/master/job/history.hpp"
#include "runtime/master/job/speed_meter.hpp"
#include "runtime/master/job/sync_steps.hpp"
#include "runtime/master/job/task_queue.hpp"
#include "runtime/metrics/metrics.hpp"

namespace troupe {

/// `plan` with what a job had added to it by the time of a checkpoint.
pb::Plan resumed_plan(pb::Plan plan, const pb::Progress& progress);

/// Such as "pass 2, with 1200 records trained".
std::string describe(const pb::Progress& progress);

/// All that the master knows about a running job. It is told what happened and asked what comes
/// next; it sends nothing. Methods throw when the job must fail. Not thread-safe.
class RunningJob {
 public:
  RunningJob(pb::Plan plan, const Host& host);

  /// Once the scan is over, its findings are in here.
  const pb::Job& job() const { return plan_.job(); }
  const pb::Stage& stage() const { return stage_; }

  /// For a checkpoint. Not between `end_stage` and `advance`.
  pb::Progress progress() const;
  /// Call it first, with the `resumed_plan`.
  void resume(const pb::Progress& saved);
  /// In sync mode, a run of the last step that was counted.
  const std::optional<RunId>& last_whole_step() const { return last_whole_step_; }
  /// Whether a batch has been counted since this was made.
  bool has_counted() const { return counted_ > 0; }
  /// It rises with whatever a checkpoint should have.
  uint64_t revision() const { return counted_ + stage_.number() + train_tasks(); }

  /// Adds the files that a feeder brings, from the current stage on, but to no pass that a
  /// partition has closed.
  void add_feeder(const pb::NodeInfo& node, const pb::Prepared& brought, uint32_t closed_passes);
  /// Gives the files that were brought so far their numbers.
  void fix_order();
  uint32_t train_tasks() const { return static_cast<uint32_t>(plan_.train_size()); }
  /// Only this many are trained: those whose numbers a checkpoint has.
  void limit_train_tasks(uint32_t count) { trainable_ = count; }
  /// The node's unfinished tasks are leased again, less the batches that were reported.
  void take_back(NodeId node);
  /// The same, and it brings no files any more.
  void lose_feeder(NodeId node);
  /// False while a job that names no files waits for a feeder to bring some.
  bool has_input() const {
    return plan_.only_test() || plan_.has_only_save() || !plan_.train().empty();
  }

  /// Opens the current stage's queue, unless a checkpoint's is open.
  void begin_stage();
  bool has_free_task() const { return queue_.has_free(); }
  /// Empty if no task is free for this node now.
  std::optional<pb::Lease> lease(NodeId node);
  /// News of another stage than the current one is ignored, and so is a batch's second report.
  void task_read(NodeId node, const pb::TaskRead& read);
  void report(const pb::Report& report);
  void partition_saved(const pb::SavedPartition& partition);
  bool is_stage_finished() const { return open_ && queue_.is_finished(); }

  /// Closes a finished stage's queue and draws its conclusions.
  void end_stage();
  /// What the partitions must confirm after a training stage.
  pb::ClosePass runs_of_pass() const;
  void pass_closed(const std::vector<pb::PassClosed>& replies);
  /// What is to be committed after a save stage.
  const pb::SavedModel& model() const { return model_; }
  /// Moves on. Returns false if the job is over.
  bool advance();

  /// Notes a failure. Returns true if the job has moved on to one last stage that saves the model.
  bool fail(const std::string& message);
  bool has_failed() const { return summary_.has_failure(); }

  pb::Status status() const;
  pb::Summary summary() const;
  const History::Samples& history() const { return history_.samples(); }
  /// How long the open stage has gone without news.
  Seconds silence() const { return clock_.now() - last_news_; }

 private:
  bool is_current(uint32_t stage) const { return open_ && stage == stage_.number(); }
  bool is_sync() const {
    return stage_.kind() == pb::Stage::TRAIN && parse_mode(job().mode()) == Mode::kSync;
  }
  const pb::Task& input_of(TaskId task) const;
  double elapsed() const;
  void open_stage();
  void pass_over_late_tasks();
  void count_whole_steps(TaskId task);
  void count(const pb::Tally& tally, TaskId task);
  void take_sample(bool ends_pass);
  void end_scan();
  void end_pass();
  void end_validation();
  void end_save();
  std::string waiting_for() const;

  pb::Plan plan_;
  const Clock& clock_;
  WorkerFiles brought_;
  Scanner scanner_;
  BadRowLog bad_rows_;
  uint64_t known_bad_rows_ = 0;
  pb::Stage stage_;
  bool open_ = false;
  bool ordered_ = false;
  uint32_t trainable_ = UINT32_MAX;
  TaskQueue queue_;
  /// With a schedule: for each task, the rows of this pass that come before it.
  std::vector<uint64_t> rows_before_;
  uint64_t rows_in_pass_ = 0;
  SyncSteps steps_;
  std::optional<RunId> last_whole_step_;
  uint64_t counted_ = 0;
  Metrics metrics_{Metrics::kCoarse};
  Meter meter_;
  History history_;
  LabelOrder label_order_;
  std::optional<Time> first_read_;
  /// Of training, before this was resumed.
  double earlier_seconds_ = 0;
  Time last_news_;
  pb::SavedModel model_;
  pb::Summary summary_;
};

}  // namespace troupe
