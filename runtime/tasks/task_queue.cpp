#include "runtime/tasks/task_queue.hpp"

namespace troupe {

TaskQueue::TaskQueue(std::vector<TaskId> order)
    : order_(std::move(order)), progress_(order_.size()) {}

std::optional<TaskId> TaskQueue::lease() {
  if (next_ == order_.size()) return std::nullopt;
  open_.insert(order_[next_]);
  return order_[next_++];
}

void TaskQueue::finish_reading(TaskId task, uint32_t runs) {
  progress_.at(number(task)).runs = runs;
  close_if_finished(task);
}

bool TaskQueue::finish_run(TaskId task, uint32_t run) {
  if (!progress_.at(number(task)).reported.insert(run)) return false;
  close_if_finished(task);
  return true;
}

void TaskQueue::close_if_finished(TaskId task) {
  const Progress& progress = progress_[number(task)];
  if (progress.runs && progress.reported.is_first(*progress.runs)) open_.erase(task);
}

std::vector<uint32_t> TaskQueue::runs() const {
  std::vector<uint32_t> runs;
  runs.reserve(progress_.size());
  for (const Progress& progress : progress_) runs.push_back(progress.runs.value_or(0));
  return runs;
}

}  // namespace troupe
