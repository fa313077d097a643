#include "runtime/tasks/stages.hpp"

#include <fmt/core.h>

namespace troupe {
namespace {

/// Keep the two shuffles' random numbers apart.
enum Shuffle : uint64_t { kOfTasks = 1, kOfRecords = 2 };

pb::Stage after(const pb::Stage& previous, pb::Stage::Kind kind, const std::string& folder = "") {
  pb::Stage stage;
  stage.set_number(previous.number() + 1);
  stage.set_kind(kind);
  stage.set_pass(previous.pass() + (kind == pb::Stage::TRAIN ? 1 : 0));
  stage.set_folder(folder);
  return stage;
}

pb::Stage last_save(const pb::Plan& plan, const pb::Stage& previous) {
  return after(previous, pb::Stage::SAVE, plan.job().output());
}

/// What follows when nothing is left to do about the passes so far.
pb::Stage after_pass(const pb::Plan& plan, const pb::Stage& stage) {
  if (!plan.only_test() && stage.pass() < plan.job().passes()) {
    return after(stage, pb::Stage::TRAIN);
  }
  return plan.test().empty() ? last_save(plan, stage) : after(stage, pb::Stage::EVALUATE);
}

}  // namespace

pb::Stage first_stage(const pb::Plan& plan, bool needs_scan) {
  return needs_scan ? after({}, pb::Stage::SCAN) : after_pass(plan, {});
}

std::optional<pb::Stage> next_stage(const pb::Plan& plan, const pb::Stage& stage) {
  const pb::Job& job = plan.job();
  switch (stage.kind()) {
    case pb::Stage::SCAN:
      break;
    case pb::Stage::TRAIN:
      if (!job.save_every_pass()) break;
      return after(stage, pb::Stage::SAVE, pass_folder(job, stage.pass()));
    case pb::Stage::EVALUATE:
      if (plan.only_test()) return std::nullopt;
      return last_save(plan, stage);
    case pb::Stage::SAVE:
      if (stage.folder() == job.output()) return std::nullopt;
      break;
  }
  return after_pass(plan, stage);
}

std::string pass_folder(const pb::Job& job, uint32_t pass) {
  return join_path(job.output(), fmt::format("pass-{}", pass));
}

pb::Stage rescue_stage(const pb::Plan& plan, const pb::Stage& failed) {
  return after(failed, pb::Stage::SAVE, join_path(plan.job().output(), "untested"));
}

const google::protobuf::RepeatedPtrField<pb::Task>& inputs_of(const pb::Plan& plan,
                                                              const pb::Stage& stage) {
  if (stage.kind() == pb::Stage::SAVE) return pb::Plan::default_instance().train();
  return stage.kind() == pb::Stage::EVALUATE ? plan.test() : plan.train();
}

std::vector<TaskId> task_order(const pb::Plan& plan, const pb::Stage& stage) {
  const uint32_t count = stage.kind() == pb::Stage::SAVE
                             ? plan.job().partitions()
                             : static_cast<uint32_t>(inputs_of(plan, stage).size());
  std::vector<TaskId> order(count);
  for (uint32_t task = 0; task < count; ++task) order[task] = TaskId{task};
  if (stage.kind() == pb::Stage::TRAIN && plan.job().shuffle()) {
    Random{plan.job().seed(), kOfTasks, stage.pass()}.shuffle(std::span(order));
  }
  return order;
}

uint32_t batches_together(const pb::Job& job) {
  return job.push_every() * (job.mode() == "sync" ? job.sync_batches() : 1);
}

Batching batching_of(const pb::Job& job, const pb::Lease& lease) {
  if (lease.stage().kind() != pb::Stage::TRAIN) return kInOrder;
  Batching batching{job.batch_size(), job.shuffle_records(), std::nullopt, batches_together(job)};
  if (job.shuffle()) {
    batching.shuffle = Random{job.seed(), kOfRecords, lease.stage().pass(), lease.task()};
  }
  return batching;
}

std::string stage_name(const pb::Stage& stage) {
  switch (stage.kind()) {
    case pb::Stage::SCAN:
      return "scan";
    case pb::Stage::TRAIN:
      return fmt::format("pass {}", stage.pass());
    case pb::Stage::EVALUATE:
      return "test";
    case pb::Stage::SAVE:
      break;
  }
  return "save";
}

}  // namespace troupe
