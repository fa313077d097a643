#include "runtime/master/job/speed_meter.hpp"

#include <algorithm>

namespace troupe {

double bytes_of(const google::protobuf::RepeatedPtrField<pb::Task>& tasks) {
  double bytes = 0;
  for (const pb::Task& task : tasks)
    bytes += static_cast<double>(task.has_end() ? task.end() - task.begin() : task.file_bytes());
  return bytes;
}

void SpeedMeter::add(const pb::Report& report) {
  bytes_ += report.bytes();
  busy_seconds_ += report.busy_seconds();
  idle_seconds_ += report.idle_seconds();
  shard_seconds_ += report.shard_seconds();
}

double SpeedMeter::records_per_second(Time now, uint64_t records) const {
  const double seconds = elapsed(now).count();
  const auto measured = static_cast<double>(records - std::min(records, earlier_records_));
  return seconds > 0 ? measured / seconds : 0;
}

StageProgress SpeedMeter::so_far(Time now) const {
  StageProgress so_far{fraction(), elapsed(now).count()};
  const double timed = total_bytes_ > 0 ? so_far.fraction - earlier_bytes_ / total_bytes_ : 0;
  if (timed > 0) so_far.whole_seconds = so_far.seconds / timed;
  return so_far;
}

void SpeedMeter::describe(Time now, uint64_t records, pb::Status& status) const {
  const double seconds = elapsed(now).count();
  if (seconds > 0) status.set_records_per_second(records_per_second(now, records));
  // Trainers are starved if they spend more time without a batch than with one, or have reported
  // little work for the time that has passed.
  const bool starved = idle_seconds_ > busy_seconds_ || busy_seconds_ < seconds / 4;
  status.set_bottleneck(starved                              ? pb::FEEDER
                        : shard_seconds_ > busy_seconds_ / 2 ? pb::SHARD
                                                             : pb::TRAINER);
}

}  // namespace troupe
