#include "runtime/master/job/job_inputs.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/job/stages/rate_schedule.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe {

pb::Plan resumed_plan(pb::Plan plan, const pb::Progress& progress) {
  *plan.mutable_job() = resumed_job(progress.job(), plan.job());
  plan.mutable_train()->MergeFrom(progress.brought_train());
  plan.mutable_test()->MergeFrom(progress.brought_test());
  for (int i = 0; i < std::min(progress.task_rows_size(), plan.train_size()); ++i) {
    plan.mutable_train(i)->set_rows(progress.task_rows(i));
  }
  return plan;
}

JobInputs::JobInputs(pb::Plan plan)
    : plan_(std::move(plan)), scanner_(scan_settings_of(job())), mode_(parse_mode(job().mode())) {}

const pb::Task& JobInputs::input_of(const pb::Stage& stage, TaskId task) const {
  return inputs_of(plan_, stage)[static_cast<int>(number(task))];
}

bool JobInputs::add_files(const pb::NodeInfo& node, const pb::Prepared& brought,
                          uint32_t missed_passes) {
  if (job().has_stream()) {
    if (!brought.train().empty() || !brought.test().empty())
      spdlog::warn("{} brings files of its own, which a stream does not read", node_name(node));
    return false;
  }
  const int known = plan_.train_size();
  const size_t train = worker_files_.add(id_of(node), brought.train(), *plan_.mutable_train());
  const size_t test = worker_files_.add(id_of(node), brought.test(), *plan_.mutable_test());
  if (train + test == 0) return false;
  spdlog::info("{} brings files: {} to train on and {} to test on", node_name(node), train, test);
  if (train > 0 && missed_passes > 0) {
    spdlog::warn(
        "{} came late, so its files miss {} of {} passes\n  pass --workers N to wait for N workers "
        "before training starts",
        node_name(node), missed_passes, job().passes());
    for (int i = known; i < plan_.train_size(); ++i)
      plan_.mutable_train(i)->set_first_pass(missed_passes + 1);
  }
  return true;
}

void JobInputs::fix_order() {
  if (std::exchange(ordered_, true)) return;
  WorkerFiles::sort(*plan_.mutable_train());
  WorkerFiles::sort(*plan_.mutable_test());
}

bool JobInputs::may_lease(NodeId node, const pb::Stage& stage, TaskId task) const {
  if (stage.kind() == pb::Stage::TRAIN && !job().has_stream() && number(task) >= trainable_)
    return false;
  return stage.kind() == pb::Stage::SAVE || worker_files_.may_read(node, input_of(stage, task));
}

void JobInputs::add_scan(const pb::Stage& stage, TaskId task, const pb::Scan& scan) {
  const bool trained = stage.part() == pb::Stage::OWN;
  scanner_.add(scan, trained);
  if (trained && has_schedule(job()))
    plan_.mutable_train(static_cast<int>(number(task)))->set_rows(scan.rows());
}

void JobInputs::end_scan(const pb::Stage& stage) {
  if (next_stage(plan_, stage, 0)->kind() == pb::Stage::SCAN) return;
  apply_findings(scanner_, *plan_.mutable_job());
  if (!job().input().classes().empty()) {
    spdlog::info("classes: {}", list_names(schema_of(job().input()).classes));
  }
  const pb::Dictionary& dictionary = job().dictionary();
  if (!dictionary.ids().empty())
    spdlog::info("the vocabulary has {} entries", dictionary.ids_size());
  if (dictionary.too_many_triples() && plan_.test_size() + plan_.valid_size() > 0) {
    throw Error("ranks cannot be filtered by more than {} triples\n  leave out --test and --valid",
                DictionaryMaker::kMaxTriples);
  }
}

void JobInputs::add_names(std::string_view names) {
  if (names.empty()) return;
  std::string& kept = *plan_.mutable_job()->mutable_dictionary()->mutable_names();
  if (!names_) names_.emplace(job().max_name_bytes()).add_all(kept);
  const size_t known = names_->text().size();
  names_->add_all(names);
  kept.append(names_->text(), known);
}

bool JobInputs::wants_names() const {
  const size_t limit = std::min<size_t>(job().max_name_bytes(), Names::kMaxBytes);
  return job().dictionary().names().size() < limit - std::min(limit / 8, Names::kMaxNameBytes);
}

void JobInputs::save(pb::Progress& saved) const {
  *saved.mutable_job() = job();
  for (const pb::Task& task : plan_.train()) {
    if (task.has_fingerprint()) *saved.add_brought_train() = task;
    if (has_schedule(job())) saved.add_task_rows(task.rows());
  }
  for (const pb::Task& task : plan_.test()) {
    if (task.has_fingerprint()) *saved.add_brought_test() = task;
  }
}

}  // namespace troupe
