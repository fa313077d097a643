#pragma once

#include "messages/wire.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe {

/// How fast a stage is going, how far it has come, and what holds it back.
class Meter {
 public:
  Meter() = default;
  explicit Meter(double total_bytes) : total_bytes_(total_bytes) {}

  /// This much was done before, and does not count towards the speed.
  void resume(double bytes, uint64_t records) {
    bytes_ = earlier_bytes_ = bytes;
    earlier_records_ = records;
  }
  void start(Time now) { start_ = now; }
  double bytes() const { return bytes_; }

  void add(const pb::Report& report);
  Seconds elapsed(Time now) const { return now - start_; }
  /// Fills in the status for the stage as round `round` of `rounds` like it, counted from 1.
  void describe(Time now, uint64_t records, uint32_t round, uint32_t rounds,
                pb::Status& status) const;

 private:
  Time start_;
  double total_bytes_ = 0;
  double bytes_ = 0;
  double earlier_bytes_ = 0;
  uint64_t earlier_records_ = 0;
  double busy_seconds_ = 0;
  double idle_seconds_ = 0;
  double shard_seconds_ = 0;
};

}  // namespace troupe
