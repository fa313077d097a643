#pragma once

#include <map>
#include <span>

#include "runtime/ids.hpp"
#include "runtime/interval_set.hpp"

namespace troupe {

/// Which runs of a job a partition has applied. It never forgets. Not thread-safe.
class AppliedSet {
 public:
  /// Returns false if `run` was already there: the caller must drop the update.
  [[nodiscard]] bool insert(RunId run);
  bool contains(RunId run) const;

  /// Returns false unless the pass holds exactly the first `runs[t]` runs of each task t. If it
  /// does, that pass is from then on remembered by its number alone.
  [[nodiscard]] bool close_pass(uint32_t pass, std::span<const uint32_t> runs);

 private:
  uint32_t closed_passes_ = 0;
  std::map<uint32_t, std::map<TaskId, IntervalSet>> open_passes_;
};

}  // namespace troupe
