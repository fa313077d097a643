#pragma once

#include <algorithm>
#include <optional>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Decides when a storage command that has failed is run again. Not thread-safe.
class RetrySchedule {
 public:
  /// Every failure is tried this often, whatever the limit.
  static constexpr int kLeastAttempts = 4;

  /// Notes a failure at the time `now`. Returns the pause before the next attempt, or nothing once
  /// the attempts have been failing for `limit`. The pauses double from 0.1 seconds up to 20.
  std::optional<Seconds> pause_after_failure(Time now, Seconds limit) {
    if (failures_++ == 0) first_failure_ = now;
    // The pauses count even on a clock that stands still, so the attempts always have a bound.
    const Seconds left = limit - std::max<Seconds>(now - first_failure_, paused_);
    const bool is_owed = failures_ < kLeastAttempts;
    if (!is_owed && left < Seconds(0.001)) return std::nullopt;
    pause_ = std::clamp(2 * pause_, Seconds(0.1), Seconds(20));
    const Seconds pause = is_owed ? pause_ : std::min(pause_, left);
    paused_ += pause;
    return pause;
  }

  /// Notes that new bytes have arrived, so that the next failure starts from the beginning.
  void note_progress() { *this = {}; }
  int failures() const { return failures_; }

 private:
  int failures_ = 0;
  Time first_failure_;
  Seconds pause_{0};
  Seconds paused_{0};
};

}  // namespace troupe
