#pragma once

#include <algorithm>
#include <vector>

#include "runtime/host/clock.hpp"

namespace troupe {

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
