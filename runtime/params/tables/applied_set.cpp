#include "runtime/params/tables/applied_set.hpp"

#include "runtime/base/proto_arrays.hpp"

namespace troupe {

AppliedSet::AppliedSet(const pb::Applied& saved) : closed_passes_(saved.closed_passes()) {
  for (const pb::Applied::Task& task : saved.tasks()) {
    open_passes_[task.pass()][TaskId{task.task()}] = {IntervalSet(view(task.runs())), task.hash()};
  }
}

pb::Applied AppliedSet::save() const {
  pb::Applied saved;
  saved.set_closed_passes(closed_passes_);
  for (const auto& [pass, tasks] : open_passes_) {
    for (const auto& [id, runs] : tasks) {
      pb::Applied::Task& task = *saved.add_tasks();
      task.set_pass(pass);
      task.set_task(number(id));
      task.set_hash(runs.hash);
      runs.indices.append_pairs(*task.mutable_runs());
    }
  }
  return saved;
}

bool AppliedSet::insert(RunId run) {
  if (run.pass <= closed_passes_) return false;
  Runs& runs = open_passes_[run.pass][run.task];
  if (!runs.indices.insert(run.index)) return false;
  runs.hash += run.hash;
  return true;
}

bool AppliedSet::contains(RunId run) const {
  const auto pass = open_passes_.find(run.pass);
  if (pass == open_passes_.end()) return run.pass <= closed_passes_;
  const auto task = pass->second.find(run.task);
  return task != pass->second.end() && task->second.indices.contains(run.index);
}

std::optional<std::vector<TaskId>> AppliedSet::close_pass(const pb::ClosePass& pass) {
  std::vector<TaskId> changed;
  if (pass.pass() <= closed_passes_) return changed;
  if (pass.pass() != closed_passes_ + 1) return std::nullopt;
  auto& tasks = open_passes_[pass.pass()];
  for (int i = 0; i < pass.runs_size(); ++i) {
    const TaskId task{static_cast<uint32_t>(i)};
    const Runs& runs = tasks[task];
    if (pass.runs(i) == kAnyRuns) continue;
    if (!runs.indices.is_first(pass.runs(i))) return std::nullopt;
    if (i < pass.hashes_size() && runs.hash != pass.hashes(i)) changed.push_back(task);
  }
  if (tasks.size() != view(pass.runs()).size()) return std::nullopt;
  open_passes_.erase(++closed_passes_);
  return changed;
}

}  // namespace troupe
