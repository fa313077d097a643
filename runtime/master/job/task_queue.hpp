#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "messages/state.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/base/interval_set.hpp"

namespace troupe {

/// The tasks of one stage. A leased task is finished once it has been read to its end and each of
/// its batches has been reported. Those two things may happen in either order. Not thread-safe.
class TaskQueue {
 public:
  /// What becomes of a task once the batches that were read are reported.
  enum class Ending { kFinished, kTryAgain, kSkipped };

  struct Progress {
    IntervalSet reported;
    /// The task's number of batches. It is set when reading has ended.
    std::optional<uint32_t> batches;
    /// The sum of the hashes of the task's batches, if a pipe command printed those batches.
    uint64_t hash = 0;
    Ending ending = Ending::kFinished;
    /// How often reading the task has failed.
    uint32_t failures = 0;
    /// How often the task's lease was taken back since one of its batches was last reported.
    uint32_t losses = 0;
  };

  TaskQueue() = default;
  /// Makes a queue that leases tasks in `order`, which must hold each id from 0 to its size - 1
  /// once. With `one_at_a_time`, a task is leased only when all before it are finished.
  explicit TaskQueue(const std::vector<TaskId>& order, bool one_at_a_time = false);

  void save(pb::Progress& saved) const;
  /// Restores a new queue from what `save` wrote. Tasks that were begun are leased first.
  void restore(const pb::Progress& saved);

  /// Adds tasks at the end, until there are `count`.
  void grow(size_t count);
  /// Finishes the free tasks that `which` picks, with no batches.
  void pass_over(const std::function<bool(TaskId)>& which);
  /// Leases the first free task that `may_take` allows.
  std::optional<TaskId> lease(NodeId holder, const std::function<bool(TaskId)>& may_take = {});
  /// Puts the holder's unfinished tasks first in line again, and returns them.
  std::vector<TaskId> take_back(NodeId holder);
  /// Notes that the task has been read to its end, and has `batches` batches. Returns false if more
  /// were reported, under this lease or an earlier one.
  [[nodiscard]] bool finish_reading(TaskId task, uint32_t batches, uint64_t hash = 0);
  void fail_reading(TaskId task, uint32_t batches, Ending ending);
  /// Notes that batches were reported, which are given as pairs of (begin, end). Throws if one of
  /// them has been reported before.
  void finish_batches(TaskId task, std::span<const uint32_t> pairs);

  bool has_free() const { return !free_.empty() && (!one_at_a_time_ || open_.empty()); }
  bool is_finished() const { return free_.empty() && open_.empty(); }
  bool is_held_by(TaskId task, NodeId node) const {
    const auto holder = open_.find(task);
    return holder != open_.end() && holder->second == node;
  }
  /// The tasks that are leased and not finished, with their holders.
  const std::map<TaskId, NodeId>& open() const { return open_; }
  const std::deque<TaskId>& free() const { return free_; }
  /// The progress of every task, indexed by its id.
  const std::vector<Progress>& progress() const { return progress_; }
  const Progress& of(TaskId task) const { return progress_.at(number(task)); }

 private:
  void close_if_done(TaskId task);
  void reopen(TaskId task);

  bool one_at_a_time_ = false;
  std::deque<TaskId> free_;
  std::map<TaskId, NodeId> open_;
  std::vector<Progress> progress_;
};

}  // namespace troupe
