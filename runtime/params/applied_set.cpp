#include "runtime/params/applied_set.hpp"

namespace troupe {

bool AppliedSet::insert(RunId run) {
  return run.pass > closed_passes_ && open_passes_[run.pass][run.task].insert(run.index);
}

bool AppliedSet::contains(RunId run) const {
  const auto pass = open_passes_.find(run.pass);
  if (pass == open_passes_.end()) return run.pass <= closed_passes_;
  const auto task = pass->second.find(run.task);
  return task != pass->second.end() && task->second.contains(run.index);
}

bool AppliedSet::close_pass(uint32_t pass, std::span<const uint32_t> runs) {
  if (pass <= closed_passes_) return true;
  if (pass != closed_passes_ + 1) return false;
  auto& tasks = open_passes_[pass];
  for (uint32_t task = 0; task < runs.size(); ++task) {
    if (!tasks[TaskId{task}].is_first(runs[task])) return false;
  }
  if (tasks.size() != runs.size()) return false;
  open_passes_.erase(pass);
  closed_passes_ = pass;
  return true;
}

}  // namespace troupe
