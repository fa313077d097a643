#pragma once

#include "messages/state.pb.h"
#include "runtime/base/mode.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/job/stages/worker_files.hpp"

namespace troupe {

/// Returns `plan` as its job was running at the time of a checkpoint: with the settings that troupe
/// chose then, the findings of the scan, and the files that workers brought.
pb::Plan resumed_plan(pb::Plan plan, const pb::Progress& progress);

/// What a running job reads: its plan, the files that workers bring, and what the scan finds in
/// them. Not thread-safe.
class JobInputs {
 public:
  explicit JobInputs(pb::Plan plan);

  const pb::Plan& plan() const { return plan_; }
  /// The job's settings. They include the findings of the scan once that is over.
  const pb::Job& job() const { return plan_.job(); }
  Mode mode() const { return mode_; }
  const pb::Task& input_of(const pb::Stage& stage, TaskId task) const;
  /// Returns false while a job that names no files is waiting for a feeder with files of its own.
  bool has_input() const {
    return plan_.only_test() || plan_.has_only_save() || !plan_.train().empty() ||
           job().has_stream();
  }

  /// Adds the files that a feeder brings, and returns whether any of them is new. New training
  /// files are left out of the first `missed_passes` passes.
  bool add_files(const pb::NodeInfo& node, const pb::Prepared& brought, uint32_t missed_passes);
  /// Notes that a node can no longer read the files that it brought. They stay in the plan.
  void forget(NodeId node) { worker_files_.forget(node); }
  /// Sorts the files that workers have brought so far, so that their task numbers do not depend on
  /// who joined first. Only the first call has an effect, and later files go at the end.
  void fix_order();

  /// Makes `tasks` the training tasks of a stream. Between rounds there are none.
  void set_round(const Tasks& tasks) { *plan_.mutable_train() = tasks; }

  /// The number of training tasks that a checkpoint must record. A stream has none, because the
  /// ledger records its rounds.
  uint32_t train_tasks() const {
    return job().has_stream() ? 0 : static_cast<uint32_t>(plan_.train_size());
  }
  /// Allows only the first `count` tasks to be trained. Shards remember runs by task number, so a
  /// task must wait until a checkpoint has recorded its number.
  void limit_train_tasks(uint32_t count) { trainable_ = count; }
  bool may_lease(NodeId node, const pb::Stage& stage, TaskId task) const;
  /// Returns false if the task's file could be read only by workers that have since left.
  bool has_reader(const pb::Task& task) const { return worker_files_.has_reader(task); }

  /// Whether scanning more tasks could still tell the job something that it needs.
  bool wants_scan() const { return scanner_.wants_more(); }
  void add_scan(const pb::Stage& stage, TaskId task, const pb::Scan& scan);
  /// Writes the findings into the job, unless another scan stage follows `stage`. Throws if the job
  /// cannot run with them.
  void end_scan(const pb::Stage& stage);

  /// Adds to the job's dictionary those of a task's category names that it lacks, up to the job's
  /// limit.
  void add_names(std::string_view names);
  /// Whether the dictionary has enough room left for more names to be worth collecting.
  bool wants_names() const;

  /// Fills in the part of a checkpoint that `resumed_plan` reads.
  void save(pb::Progress& saved) const;
  /// Notes that the plan came from `resumed_plan`, so its tasks must keep their numbers.
  void resume() { ordered_ = true; }

 private:
  pb::Plan plan_;
  Scanner scanner_;
  /// The names in the dictionary. It is made when the first are added.
  std::optional<Names> names_;
  Mode mode_;
  WorkerFiles worker_files_;
  bool ordered_ = false;
  uint32_t trainable_ = UINT32_MAX;
};

}  // namespace troupe
