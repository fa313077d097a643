#pragma once

#include <algorithm>
#include <optional>

#include "messages/wire.pb.h"
#include "runtime/host/clock.hpp"

namespace troupe {

/// How far a stage has come, and in what time.
struct StageProgress {
  /// How much of the stage is done, from 0 to 1.
  double fraction = 0;
  /// The time since the stage opened.
  double seconds = 0;
  /// How long all of the stage takes at its speed so far, if it has a speed yet.
  std::optional<double> whole_seconds = {};
};

/// Returns the size of the input that these tasks read. A file of unknown size adds nothing.
double bytes_of(const google::protobuf::RepeatedPtrField<pb::Task>& tasks);

/// How fast a stage is going, how far it has come, and what holds it back.
class SpeedMeter {
 public:
  SpeedMeter() = default;
  explicit SpeedMeter(double total_bytes) : total_bytes_(total_bytes) {}

  /// Notes the work that a resumed checkpoint had done, which does not count towards the speed.
  void resume(double bytes, uint64_t records) {
    bytes_ = earlier_bytes_ = bytes;
    earlier_records_ = records;
  }
  void start(Time now) { start_ = now; }
  double bytes() const { return bytes_; }

  void add(const pb::Report& report);
  /// How much of the stage's input has been reported, from 0 to 1.
  double fraction() const { return total_bytes_ > 0 ? std::min(bytes_ / total_bytes_, 1.0) : 0; }
  Seconds elapsed(Time now) const { return now - start_; }
  /// The speed since `start`. `records` is the stage's count so far, including those from a resumed
  /// checkpoint. The speed is 0 until some time has passed.
  double records_per_second(Time now, uint64_t records) const;
  StageProgress so_far(Time now) const;
  /// Fills in the speed and the bottleneck.
  void describe(Time now, uint64_t records, pb::Status& status) const;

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
