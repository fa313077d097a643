#include "runtime/host/stopwatch.hpp"

#include <algorithm>

namespace troupe {

void add_timing(Timings& timings, std::string_view name, double seconds) {
  const auto found = std::find_if(timings.begin(), timings.end(),
                                  [&](const pb::Timing& timing) { return timing.name() == name; });
  pb::Timing& timing = found == timings.end() ? *timings.Add() : *found;
  if (!timing.has_name()) timing.set_name(std::string(name));
  timing.set_seconds(timing.seconds() + seconds);
}

void Stopwatch::lap(std::string_view name, std::string_view detail) {
  if (clock_ == nullptr) return;
  const Time now = clock_->now();
  add_timing(*timings_, std::string(name).append(detail), Seconds(now - last_).count());
  last_ = now;
}

}  // namespace troupe
