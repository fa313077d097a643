#pragma once

#include <map>
#include <optional>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/base/interval_set.hpp"

namespace troupe {

/// In ClosePass, the runs of a task that was skipped.
inline constexpr uint32_t kAnyRuns = UINT32_MAX;

/// Which runs of a job a partition has applied. It never forgets. Not thread-safe.
class AppliedSet {
 public:
  AppliedSet() = default;
  explicit AppliedSet(const pb::Applied& saved);
  pb::Applied save() const;

  /// Returns false if `run` was already there: the caller must drop the update.
  [[nodiscard]] bool insert(RunId run);
  bool contains(RunId run) const;

  /// Empty unless the pass holds exactly the first `runs[t]` runs of each task t. If it does, it is
  /// from then on remembered by its number alone, and the tasks whose hashes differ are returned.
  std::optional<std::vector<TaskId>> close_pass(const pb::ClosePass& pass);
  uint32_t closed_passes() const { return closed_passes_; }

 private:
  struct Runs {
    IntervalSet indices;
    uint64_t hash = 0;
  };

  uint32_t closed_passes_ = 0;
  std::map<uint32_t, std::map<TaskId, Runs>> open_passes_;
};

}  // namespace troupe
