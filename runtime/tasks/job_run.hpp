#pragma once

#include <optional>

#include "messages/wire.pb.h"
#include "runtime/data/bad_row_log.hpp"
#include "runtime/data/scan.hpp"
#include "runtime/nn/metrics.hpp"
#include "runtime/tasks/advice.hpp"
#include "runtime/tasks/brought_files.hpp"
#include "runtime/tasks/meter.hpp"
#include "runtime/tasks/task_queue.hpp"

namespace troupe {

/// All that the master knows about a running job. It is told what happened and asked what comes
/// next; it sends nothing. Methods throw when the job must fail. Not thread-safe.
class JobRun {
 public:
  JobRun(pb::Plan plan, const Host& host);

  /// Once the scan is over, its findings are in here.
  const pb::Job& job() const { return plan_.job(); }
  const pb::Stage& stage() const { return stage_; }

  /// Adds the files that a feeder brings, from the current stage on.
  void add_feeder(const pb::NodeInfo& node, const pb::Prepared& brought);
  /// Its unfinished tasks are leased again, less the batches that were reported.
  void lose_feeder(NodeId node);
  /// False while a job that names no files waits for a feeder to bring some.
  bool has_input() const { return plan_.only_test() || !plan_.train().empty(); }

  /// Opens the current stage's queue.
  void begin_stage();
  /// Empty if no task is free for this node now.
  std::optional<pb::Lease> lease(NodeId node);
  /// News of another stage than the current one is ignored, and so is a batch's second report.
  void task_read(const pb::TaskRead& read);
  void report(const pb::Report& report);
  void partition_saved(const pb::SavedPartition& partition);
  bool is_stage_finished() const { return open_ && queue_.is_finished(); }

  /// Closes a finished stage's queue and draws its conclusions.
  void end_stage();
  /// What the partitions must confirm after a training stage.
  pb::ClosePass runs_of_pass() const;
  /// What is to be committed after a save stage.
  const pb::SavedModel& model() const { return model_; }
  /// Moves on. Returns false if the job is over.
  bool advance();

  /// Notes a failure. Returns true if the job has moved on to one last stage that saves the model.
  bool fail(const std::string& message);
  bool has_failed() const { return summary_.has_failure(); }

  pb::Status status() const;
  pb::Summary summary() const;
  /// How long the open stage has gone without news.
  Seconds silence() const { return clock_.now() - last_news_; }

 private:
  bool is_current(uint32_t stage) const { return open_ && stage == stage_.number(); }
  void count(const pb::Tally& tally, TaskId task);
  void end_pass();
  std::string waiting_for() const;

  pb::Plan plan_;
  const Clock& clock_;
  BroughtFiles brought_;
  Survey survey_;
  BadRowLog bad_rows_;
  uint64_t known_bad_rows_ = 0;
  pb::Stage stage_;
  bool open_ = false;
  TaskQueue queue_;
  Metrics metrics_{Metrics::kCoarse};
  Meter meter_;
  LabelOrder label_order_;
  std::optional<Time> first_read_;
  Time last_news_;
  pb::SavedModel model_;
  pb::Summary summary_;
};

}  // namespace troupe
