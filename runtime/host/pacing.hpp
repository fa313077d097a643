#pragma once

#include "runtime/host/interruption.hpp"

namespace troupe {

/// While this object lives, its thread's InterruptionCheck is also called every few microseconds
/// while rows are read or sorted. A cheap check can then pace that work. Without it those calls are
/// left out, because a check may be slow: Python's waits for the interpreter's lock.
class Pacing {
 public:
  Pacing() : outer_(std::exchange(is_on, true)) {}
  Pacing(const Pacing&) = delete;
  Pacing& operator=(const Pacing&) = delete;
  ~Pacing() { is_on = outer_; }

  static void poll() {
    if (is_on) InterruptionCheck::poll();
  }

 private:
  static inline thread_local bool is_on = false;
  bool outer_;
};

}  // namespace troupe
