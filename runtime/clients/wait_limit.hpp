#pragma once

#include <functional>
#include <future>

#include "runtime/host/clock.hpp"

namespace troupe {

/// How long a client's call may wait, and what it does meanwhile.
struct WaitLimit {
  Seconds time;
  /// If `check` is set, it is called ten times a second during a wait. It may throw to end the
  /// wait.
  std::function<void()> check = {};

  /// Calls `wait(pause)` repeatedly until it returns true. Returns false if `time` runs out first.
  /// `wait` must block for at most `pause`, and return whether what it waits for has happened.
  template <class Wait>
  bool until(Wait wait) const {
    constexpr std::chrono::milliseconds kPause{100};
    for (Seconds waited = kPause; !wait(kPause); waited += kPause) {
      if (waited >= time) return false;
      if (check) check();
    }
    return true;
  }

  template <class Result>
  bool until_ready(const std::future<Result>& result) const {
    return until([&](auto pause) { return result.wait_for(pause) == std::future_status::ready; });
  }
};

}  // namespace troupe
