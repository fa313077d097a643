#pragma once

#include <optional>
#include <set>
#include <vector>

#include "runtime/ids.hpp"
#include "runtime/interval_set.hpp"

namespace troupe {

/// The tasks of one stage. A task is leased, read to its end, and finished when each of its runs
/// has been reported; those last two may come in either order. Not thread-safe.
class TaskQueue {
 public:
  TaskQueue() = default;
  /// `order` holds each of the ids from 0 once.
  explicit TaskQueue(std::vector<TaskId> order);

  /// Empty if every task has been leased.
  std::optional<TaskId> lease();
  void finish_reading(TaskId task, uint32_t runs);
  /// Returns false for a repeat, which must not be counted.
  [[nodiscard]] bool finish_run(TaskId task, uint32_t run);
  /// Gives up the tasks that nobody has leased.
  void drop_unleased() { order_.resize(next_); }

  bool is_finished() const { return next_ == order_.size() && open_.empty(); }
  /// Leased and not finished.
  const std::set<TaskId>& open() const { return open_; }
  /// How many runs each task has come to.
  std::vector<uint32_t> runs() const;

 private:
  struct Progress {
    std::optional<uint32_t> runs;
    IntervalSet reported;
  };
  void close_if_finished(TaskId task);

  std::vector<TaskId> order_;
  size_t next_ = 0;
  std::vector<Progress> progress_;
  std::set<TaskId> open_;
};

}  // namespace troupe
