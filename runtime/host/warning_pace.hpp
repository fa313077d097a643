#pragma once

#include <optional>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Lets a warning that may repeat for ever through at most once a minute. Not thread-safe.
class WarningPace {
 public:
  /// Returns whether to warn now, and if so, counts the warning as given.
  bool allows(Time now) {
    if (last_ && now - *last_ < std::chrono::minutes(1)) return false;
    last_ = now;
    return true;
  }

 private:
  std::optional<Time> last_;
};

}  // namespace troupe
