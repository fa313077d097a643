#pragma once

#include <algorithm>
#include <chrono>

namespace troupe {

/// Exponential back-off between attempts. Each pause is twice the last, from 20 ms up to a second.
class BackOff {
 public:
  std::chrono::milliseconds next() {
    using namespace std::chrono_literals;
    waited_ += pause_ = std::clamp<std::chrono::milliseconds>(2 * pause_, 20ms, 1s);
    return pause_;
  }
  /// Returns the sum of the pauses so far.
  std::chrono::milliseconds waited() const { return waited_; }

  /// Returns whether to log that the caller is still waiting. That is true on the first call, and
  /// then once for every 30 seconds of pauses.
  bool is_time_to_say() {
    if (waited_ < say_at_) return false;
    say_at_ = waited_ + std::chrono::seconds(30);
    return true;
  }

 private:
  std::chrono::milliseconds pause_{0};
  std::chrono::milliseconds waited_{0};
  std::chrono::milliseconds say_at_{0};
};

}  // namespace troupe
