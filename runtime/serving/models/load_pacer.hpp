#pragma once

#include <chrono>

namespace troupe {

/// Keeps a thread that loads a model from holding up the requests that share its core. The thread
/// works in bursts that are shorter than a request, and sleeps between them. The scheduler's idle
/// class would do that too, but there a load never ends on a machine that is busy. Not thread-safe.
class LoadPacer {
 public:
  /// Lowers the calling thread's priority for good.
  static void lower_priority();

  /// Sleeps briefly if the burst is over. Call it every few microseconds.
  void pause();

 private:
  std::chrono::steady_clock::time_point burst_ends_;
};

}  // namespace troupe
