#pragma once

#include <map>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/master/job/task_queue.hpp"

namespace troupe {

/// In sync mode, keeps a task's tallies back until their whole step is reported. So the master
/// only ever counts steps that every shard can commit. Not thread-safe.
class SyncSteps {
 public:
  explicit SyncSteps(uint32_t batches_in_step) : batches_in_step_(batches_in_step) {}

  void add(TaskId task, const pb::Tally& tally) { waiting_[task].emplace(tally.batch(), tally); }

  /// Removes and returns the tallies of the task's next step. It returns none until all have come.
  std::vector<pb::Tally> take(TaskId task, const TaskQueue::Progress& progress) {
    auto& tallies = waiting_[task];
    const uint32_t first = progress.reported.first_missing();
    const uint32_t end = std::min(first + batches_in_step_, progress.batches.value_or(UINT32_MAX));
    tallies.erase(tallies.begin(), tallies.lower_bound(first));
    std::vector<pb::Tally> step;
    if (end > first && std::distance(tallies.begin(), tallies.lower_bound(end)) == end - first) {
      for (uint32_t batch = first; batch < end; ++batch) {
        step.push_back(std::move(tallies.extract(batch).mapped()));
      }
    }
    if (tallies.empty()) waiting_.erase(task);
    return step;
  }

 private:
  uint32_t batches_in_step_;
  std::map<TaskId, std::map<uint32_t, pb::Tally>> waiting_;
};

}  // namespace troupe
