#pragma once

// This folder holds the benchmarks. Python scripts run them, and each C++ program here takes one
// measurement and prints it as JSON on stdout.

#include <algorithm>
#include <vector>

#include "runtime/host/clock.hpp"

namespace troupe {

/// Collects the times of repeated calls, and gives their median.
class Timings {
 public:
  template <class Work>
  void time(Work work) {
    const SteadyClock clock;
    const Time start = clock.now();
    work();
    seconds_.push_back(Seconds(clock.now() - start).count());
  }

  double median() {
    std::ranges::sort(seconds_);
    return seconds_[seconds_.size() / 2];
  }

 private:
  std::vector<double> seconds_;
};

}  // namespace troupe
