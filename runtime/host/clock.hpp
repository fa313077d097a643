#pragma once

#include <chrono>

namespace troupe {

using Time = std::chrono::steady_clock::time_point;
using Seconds = std::chrono::duration<double>;

/// A source of monotonic time, which a simulation can replace. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() const = 0;
  /// Is called when the calling thread has computed a batch's gradients. Real time has passed by
  /// itself then, but a simulated clock can make the thread wait here for the time that it took.
  virtual void note_trained_batch() const {}
};

class SteadyClock final : public Clock {
 public:
  Time now() const override { return std::chrono::steady_clock::now(); }
};

}  // namespace troupe
