#pragma once

#include <map>
#include <vector>

#include "messages/wire.pb.h"

namespace troupe {

/// In sync mode, keeps a task's tallies back until their whole step is reported. So the master
/// only ever counts steps that every shard can commit. Not thread-safe.
class SyncSteps {
 public:
  void add(const pb::Tally& tally) { waiting_.emplace(tally.batch(), tally); }

  /// Removes and returns the tallies of the step that has the batches from `first` up to `end`. It
  /// returns none until all have come. Tallies of earlier batches are dropped.
  std::vector<pb::Tally> take(uint32_t first, uint32_t end) {
    waiting_.erase(waiting_.begin(), waiting_.lower_bound(first));
    std::vector<pb::Tally> step;
    if (end > first && std::distance(waiting_.begin(), waiting_.lower_bound(end)) == end - first) {
      for (uint32_t batch = first; batch < end; ++batch) {
        step.push_back(std::move(waiting_.extract(batch).mapped()));
      }
    }
    return step;
  }

 private:
  std::map<uint32_t, pb::Tally> waiting_;
};

}  // namespace troupe
