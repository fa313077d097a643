#pragma once

#include <map>
#include <optional>
#include <vector>

#include "messages/wire.pb.h"
#include "runtime/base/ids.hpp"
#include "runtime/base/interval_set.hpp"

namespace troupe {

/// Stands in ClosePass for the run count of a task that was skipped. That task is not checked.
inline constexpr uint32_t kAnyRuns = UINT32_MAX;

/// Records which runs of a job a partition has applied. It never forgets one. Not thread-safe.
class AppliedSet {
 public:
  AppliedSet() = default;
  explicit AppliedSet(const pb::Applied& saved);
  pb::Applied save() const;

  /// Adds `run`. Returns false if it was already there: the caller must then drop the update.
  [[nodiscard]] bool insert(RunId run);
  bool contains(RunId run) const;

  /// Closes the next pass, and returns the tasks whose applied runs have a different hash than
  /// `pass` gives. Returns nullopt, and closes nothing, unless exactly the first `runs[t]` runs of
  /// each task t were applied. A closed pass is remembered by its number alone, and closing it
  /// again returns no tasks.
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
