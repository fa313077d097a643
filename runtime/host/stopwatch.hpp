#pragma once

#include <string_view>

#include "messages/wire.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe {

using Timings = google::protobuf::RepeatedPtrField<pb::Timing>;

/// Adds `seconds` to the entry called `name`. If there is no such entry, one is appended.
void add_timing(Timings& timings, std::string_view name, double seconds);

/// Splits a stretch of work into named laps, for --profile.
class Stopwatch {
 public:
  /// Makes a stopwatch that records nothing.
  Stopwatch() = default;
  Stopwatch(const Clock& clock, Timings& timings)
      : clock_(&clock), timings_(&timings), last_(clock.now()) {}

  /// Adds the time since the previous lap to the timing whose name is `name` followed by `detail`.
  void lap(std::string_view name, std::string_view detail = {});

 private:
  const Clock* clock_ = nullptr;
  Timings* timings_ = nullptr;
  Time last_;
};

}  // namespace troupe
