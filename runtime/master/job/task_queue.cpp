#include "runtime/master/job/task_queue.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/proto_arrays.hpp"

namespace troupe {
namespace {

/// Returns the union of two sets, or nullopt if they overlap. Its time depends only on the number
/// of their intervals.
std::optional<IntervalSet> disjoint_union(const IntervalSet& one, const IntervalSet& other) {
  std::vector<std::pair<uint64_t, uint64_t>> rising;
  std::ranges::merge(one.intervals(), other.intervals(), std::back_inserter(rising));
  std::vector<uint32_t> pairs;
  for (const auto& [begin, end] : rising) {
    if (!pairs.empty() && begin < pairs.back()) return std::nullopt;
    const bool touches = !pairs.empty() && begin == pairs.back();
    touches ? pairs.pop_back() : pairs.push_back(static_cast<uint32_t>(begin));
    pairs.push_back(static_cast<uint32_t>(end));
  }
  return IntervalSet(pairs);
}

}  // namespace

TaskQueue::TaskQueue(const std::vector<TaskId>& order, bool one_at_a_time)
    : one_at_a_time_(one_at_a_time), free_(order.begin(), order.end()), progress_(order.size()) {}

void TaskQueue::save(pb::Progress& saved) const {
  for (uint32_t task = 0; task < progress_.size(); ++task) {
    const Progress& progress = progress_[task];
    const bool closed = progress.batches && !open_.contains(TaskId{task});
    if (!closed && progress.reported.intervals().empty()) continue;
    pb::Progress::Begun& begun = *saved.add_tasks();
    begun.set_task(task);
    progress.reported.append_pairs(*begun.mutable_done());
    if (!closed) continue;
    begun.set_batches(*progress.batches);
    if (progress.hash != 0) begun.set_hash(progress.hash);
    if (progress.ending == Ending::kSkipped) begun.set_skipped(true);
  }
}

void TaskQueue::restore(const pb::Progress& saved) {
  for (const pb::Progress::Begun& begun : saved.tasks()) {
    Progress& progress = progress_.at(begun.task());
    progress.reported = IntervalSet(view(begun.done()));
    if (begun.has_batches()) progress.batches = begun.batches();
    progress.hash = begun.hash();
    progress.ending = begun.skipped() ? Ending::kSkipped : Ending::kFinished;
  }
  std::erase_if(free_, [&](TaskId task) { return of(task).batches.has_value(); });
  std::stable_partition(free_.begin(), free_.end(),
                        [&](TaskId task) { return !of(task).reported.intervals().empty(); });
}

void TaskQueue::grow(size_t count) {
  while (progress_.size() < count) {
    free_.push_back(TaskId{static_cast<uint32_t>(progress_.size())});
    progress_.emplace_back();
  }
}

void TaskQueue::pass_over(const std::function<bool(TaskId)>& which) {
  std::erase_if(free_, [&](TaskId task) {
    if (which(task)) progress_[number(task)].batches = 0;
    return of(task).batches.has_value();
  });
}

std::optional<TaskId> TaskQueue::lease(NodeId holder, const std::function<bool(TaskId)>& may_take) {
  if (!has_free()) return std::nullopt;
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
    ++progress_[number(task)].losses;
    reopen(task);
  }
  return lost;
}

void TaskQueue::reopen(TaskId task) {
  open_.erase(task);
  progress_[number(task)].batches.reset();
  free_.push_front(task);
}

bool TaskQueue::finish_reading(TaskId task, uint32_t batches, uint64_t hash) {
  Progress& progress = progress_.at(number(task));
  const auto& reported = progress.reported.intervals();
  if (!reported.empty() && reported.rbegin()->second > batches) return false;
  progress.batches = batches;
  progress.hash = hash;
  progress.ending = Ending::kFinished;
  close_if_done(task);
  return true;
}

void TaskQueue::fail_reading(TaskId task, uint32_t batches, Ending ending) {
  Progress& progress = progress_.at(number(task));
  ++progress.failures;
  progress.batches = batches;
  progress.ending = ending;
  close_if_done(task);
}

void TaskQueue::finish_batches(TaskId task, std::span<const uint32_t> pairs) {
  Progress& progress = progress_.at(number(task));
  std::optional<IntervalSet> all = disjoint_union(progress.reported, IntervalSet(pairs));
  if (!all) throw Error("a feeder has reported a batch of task {} twice", number(task));
  progress.reported = std::move(*all);
  progress.losses = 0;
  close_if_done(task);
}

void TaskQueue::close_if_done(TaskId task) {
  const Progress& progress = of(task);
  if (!progress.batches || progress.reported.first_missing() < *progress.batches) return;
  if (open_.erase(task) > 0 && progress.ending == Ending::kTryAgain) reopen(task);
}

}  // namespace troupe
