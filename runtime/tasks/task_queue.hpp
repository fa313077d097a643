#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "runtime/ids.hpp"
#include "runtime/interval_set.hpp"

namespace troupe {

/// The tasks of one stage. A task is leased, read to its end, and finished when each of its batches
/// has been reported; those last two may come in either order. Not thread-safe.
class TaskQueue {
 public:
  TaskQueue() = default;
  /// `order` holds each of the ids from 0 once. With `one_at_a_time`, a task is leased only when
  /// all before it are finished.
  explicit TaskQueue(const std::vector<TaskId>& order, bool one_at_a_time = false);

  /// Adds tasks at the end, until there are `count`.
  void grow(size_t count);
  /// The first free task that `may_take` allows.
  std::optional<TaskId> lease(NodeId holder, const std::function<bool(TaskId)>& may_take = {});
  /// Puts the holder's unfinished tasks first in line again, and returns them.
  std::vector<TaskId> take_back(NodeId holder);
  /// Returns false if more than `batches` were reported, under this lease or an earlier one.
  [[nodiscard]] bool finish_reading(TaskId task, uint32_t batches);
  /// Returns false for a repeat, which must not be counted.
  [[nodiscard]] bool finish_batch(TaskId task, uint32_t batch);
  /// Gives up the tasks that nobody has leased.
  void drop_unleased() { free_.clear(); }

  bool is_finished() const { return free_.empty() && open_.empty(); }
  /// Leased and not finished.
  const std::map<TaskId, NodeId>& open() const { return open_; }
  const std::deque<TaskId>& free() const { return free_; }
  const IntervalSet& reported(TaskId task) const { return progress_.at(number(task)).reported; }
  /// How many batches each task has come to.
  std::vector<uint32_t> batches() const;

 private:
  struct Progress {
    std::optional<uint32_t> batches;
    IntervalSet reported;
  };
  void close_if_finished(TaskId task);

  bool one_at_a_time_ = false;
  std::deque<TaskId> free_;
  std::map<TaskId, NodeId> open_;
  std::vector<Progress> progress_;
};

}  // namespace troupe
