#include "runtime/job/stages/stages.hpp"

#include <fmt/core.h>

#include "runtime/base/mode.hpp"
#include "runtime/data/records/loss_needs.hpp"

namespace troupe {
namespace {

/// These tags keep apart the random streams for the order of tasks, the order of records, and the
/// batches' seeds.
enum Shuffle : uint64_t { kOfTasks = 1, kOfRecords = 2, kOfBatches = 3 };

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

pb::Stage reading(const pb::Stage& previous, pb::Stage::Kind kind, pb::Stage::Part part) {
  pb::Stage stage = after(previous, kind);
  stage.set_part(part);
  return stage;
}

pb::Stage test_or_save(const pb::Plan& plan, const pb::Stage& stage) {
  return plan.test().empty() ? last_save(plan, stage) : after(stage, pb::Stage::EVALUATE);
}

bool has_more_passes(const pb::Plan& plan, const pb::Stage& stage) {
  return !plan.only_test() && stage.pass() < plan.job().passes();
}

/// Returns the stage that follows a pass and its --save-every-pass save. Before the first pass,
/// returns the stage that follows the scans.
pb::Stage after_pass(const pb::Plan& plan, const pb::Stage& stage) {
  if (stage.pass() > 0 ? !plan.valid().empty() : validates_starting_model(plan))
    return reading(stage, pb::Stage::EVALUATE, pb::Stage::VALID);
  return has_more_passes(plan, stage) ? after(stage, pb::Stage::TRAIN) : test_or_save(plan, stage);
}

/// Returns the stage that follows a scan. A model that ranks triples needs the triples and entities
/// of all the files, so its validation and test files are scanned too.
pb::Stage after_scan(const pb::Plan& plan, const pb::Stage& stage) {
  for (const pb::Stage::Part part : {pb::Stage::VALID, pb::Stage::TEST}) {
    pb::Stage next = reading(stage, pb::Stage::SCAN, part);
    if (part > stage.part() && !inputs_of(plan, next).empty() &&
        !LossNeeds(plan.job().graph()).triple.empty()) {
      return next;
    }
  }
  return after_pass(plan, stage);
}

/// Returns the next pass, or nothing if all passes are done or --patience stops the job early.
std::optional<pb::Stage> unless_out_of_patience(const pb::Plan& plan, const pb::Stage& stage,
                                                uint32_t best_pass) {
  const bool gives_up = stage.pass() > 0 && stage.pass() - best_pass >= plan.job().patience();
  if (gives_up || !has_more_passes(plan, stage)) return std::nullopt;
  return after(stage, pb::Stage::TRAIN);
}

}  // namespace

bool validates_starting_model(const pb::Plan& plan) {
  return !plan.valid().empty() && !plan.only_test() &&
         (plan.job().has_init_from() || plan.job().from_last_job());
}

pb::Stage first_stage(const pb::Plan& plan, bool needs_scan) {
  if (plan.has_only_save()) return last_save(plan, {});
  return needs_scan && !plan.only_test() ? after({}, pb::Stage::SCAN) : after_scan(plan, {});
}

std::optional<pb::Stage> next_stage(const pb::Plan& plan, const pb::Stage& stage,
                                    uint32_t best_pass) {
  const pb::Job& job = plan.job();
  switch (stage.kind()) {
    case pb::Stage::SCAN:
      return after_scan(plan, stage);
    case pb::Stage::TRAIN:
      if (!job.save_every_pass()) break;
      return after(stage, pb::Stage::SAVE, pass_folder(job, stage.pass()));
    case pb::Stage::EVALUATE:
      if (plan.only_test()) return std::nullopt;
      if (stage.part() != pb::Stage::VALID) return last_save(plan, stage);
      return stage.pass() == best_pass ? test_or_save(plan, stage)
                                       : unless_out_of_patience(plan, stage, best_pass);
    case pb::Stage::SAVE:
      if (plan.has_only_save()) return std::nullopt;
      if (stage.folder() == job.output()) return unless_out_of_patience(plan, stage, best_pass);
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
  if (stage.part() == pb::Stage::VALID) return plan.valid();
  return stage.kind() == pb::Stage::EVALUATE || stage.part() == pb::Stage::TEST ? plan.test()
                                                                                : plan.train();
}

std::vector<TaskId> task_order(const pb::Plan& plan, const pb::Stage& stage) {
  const uint32_t count = stage.kind() == pb::Stage::SAVE
                             ? plan.job().partitions()
                             : static_cast<uint32_t>(inputs_of(plan, stage).size());
  std::vector<TaskId> order(count);
  for (uint32_t task = 0; task < count; ++task) order[task] = TaskId{task};
  if (stage.kind() == pb::Stage::TRAIN && plan.job().shuffle() && !plan.job().has_stream()) {
    Random{plan.job().seed(), kOfTasks, stage.pass()}.shuffle(std::span(order));
  }
  return order;
}

uint32_t batches_together(const pb::Job& job) {
  return job.push_every() * (parse_mode(job.mode()) == Mode::kSync ? job.sync_batches() : 1);
}

uint32_t batches_in_group(const pb::Job& job) { return job.push_every() * job.dense_every(); }

Batching batching_of(const pb::Job& job, const pb::Lease& lease) {
  if (lease.stage().kind() != pb::Stage::TRAIN) return kInOrder;
  Batching batching{job.batch_size(), job.shuffle_records(), std::nullopt,
                    batches_together(job) * job.dense_every()};
  if (job.shuffle()) {
    batching.shuffle = Random{job.seed(), kOfRecords, lease.stage().pass(), lease.task()};
  }
  return batching;
}

uint64_t seed_of_batch(const pb::Job& job, const pb::Lease& lease, uint32_t batch) {
  const bool trains = lease.stage().kind() == pb::Stage::TRAIN;
  return Random{trains ? job.seed() : 0, kOfBatches, trains ? lease.stage().pass() : 0,
                lease.task(), batch}
      .next();
}

std::string stage_name(const pb::Stage& stage) {
  switch (stage.kind()) {
    case pb::Stage::SCAN:
      return "scan";
    case pb::Stage::TRAIN:
      return fmt::format("pass {}", stage.pass());
    case pb::Stage::EVALUATE:
      return stage.part() == pb::Stage::VALID ? "validation" : "test";
    case pb::Stage::SAVE:
      break;
  }
  return "save";
}

}  // namespace troupe
