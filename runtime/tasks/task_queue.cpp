#include "runtime/tasks/task_queue.hpp"

#include <algorithm>

namespace troupe {

TaskQueue::TaskQueue(const std::vector<TaskId>& order, bool one_at_a_time)
    : one_at_a_time_(one_at_a_time), free_(order.begin(), order.end()), progress_(order.size()) {}

void TaskQueue::grow(size_t count) {
  while (progress_.size() < count) {
    free_.push_back(TaskId{static_cast<uint32_t>(progress_.size())});
    progress_.emplace_back();
  }
}

std::optional<TaskId> TaskQueue::lease(NodeId holder, const std::function<bool(TaskId)>& may_take) {
  if (free_.empty() || (one_at_a_time_ && !open_.empty())) return std::nullopt;
  const auto end = one_at_a_time_ ? free_.begin() + 1 : free_.end();
  const auto found = may_take ? std::find_if(free_.begin(), end, may_take) : free_.begin();
  if (found == end) return std::nullopt;
  const TaskId task = *found;
  free_.erase(found);
  open_[task] = holder;
  return task;
}

std::vector<TaskId> TaskQueue::take_back(NodeId holder) {
  std::vector<TaskId> lost;
  for (const auto& [task, node] : open_) {
    if (node == holder) lost.push_back(task);
  }
  for (const TaskId task : lost) {
    open_.erase(task);
    progress_[number(task)].batches.reset();
    free_.push_front(task);
  }
  return lost;
}

bool TaskQueue::finish_reading(TaskId task, uint32_t batches) {
  Progress& progress = progress_.at(number(task));
  const auto& reported = progress.reported.intervals();
  if (!reported.empty() && reported.rbegin()->second > batches) return false;
  progress.batches = batches;
  close_if_finished(task);
  return true;
}

bool TaskQueue::finish_batch(TaskId task, uint32_t batch) {
  if (!progress_.at(number(task)).reported.insert(batch)) return false;
  close_if_finished(task);
  return true;
}

void TaskQueue::close_if_finished(TaskId task) {
  const Progress& progress = progress_[number(task)];
  if (progress.batches && progress.reported.is_first(*progress.batches)) open_.erase(task);
}

std::vector<uint32_t> TaskQueue::batches() const {
  std::vector<uint32_t> counts;
  counts.reserve(progress_.size());
  for (const Progress& progress : progress_) counts.push_back(progress.batches.value_or(0));
  return counts;
}

}  // namespace troupe
