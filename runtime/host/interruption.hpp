#pragma once

#include <functional>
#include <utility>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Lets a thread's long waits be cut short, however deep in a call they are. While this object
/// lives, the thread that made it calls `check` whenever it waits for a shell command or for
/// another attempt at one. An exception from `check` ends the wait. If that is an Error, `check`
/// must throw again when it is next called, because some Errors lead to another attempt.
class InterruptionCheck {
 public:
  explicit InterruptionCheck(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}
  InterruptionCheck(const InterruptionCheck&) = delete;
  InterruptionCheck& operator=(const InterruptionCheck&) = delete;
  ~InterruptionCheck() { innermost = outer_; }

  /// Calls this thread's newest check, if it has one.
  static void poll() {
    if (innermost != nullptr) innermost->check_();
  }

 private:
  static inline thread_local const InterruptionCheck* innermost = nullptr;
  std::function<void()> check_;
  const InterruptionCheck* outer_;
};

/// How long a wait may go on between two calls of InterruptionCheck::poll.
inline constexpr std::chrono::milliseconds kTimeBetweenChecks{50};

/// Calls `work` with each number below `count`, on up to `threads` threads. The first exception, or
/// an interruption of the calling thread, interrupts the other calls and is then thrown again.
void run_side_by_side(size_t count, size_t threads, const std::function<void(size_t)>& work);

}  // namespace troupe
