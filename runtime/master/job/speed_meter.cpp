#include "runtime/master/job/speed_meter.hpp"

#include <algorithm>

namespace troupe {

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

void SpeedMeter::describe(Time now, uint64_t records, uint32_t round, uint32_t rounds,
                          pb::Status& status) const {
  const double seconds = elapsed(now).count();
  const double part = fraction();
  status.set_fraction_done((round - 1 + part) / rounds);
  if (seconds > 0) status.set_records_per_second(records_per_second(now, records));
  const double timed = total_bytes_ > 0 ? part - earlier_bytes_ / total_bytes_ : 0;
  if (timed > 0) status.set_seconds_left(seconds / timed * (rounds - round + 1 - part));
  // Trainers are starved if they spend more time without a batch than with one, or have reported
  // little work for the time that has passed.
  const bool starved = idle_seconds_ > busy_seconds_ || busy_seconds_ < seconds / 4;
  status.set_bottleneck(starved                              ? pb::FEEDER
                        : shard_seconds_ > busy_seconds_ / 2 ? pb::SHARD
                                                             : pb::TRAINER);
}

}  // namespace troupe
