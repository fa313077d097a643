#include "runtime/master/control/report_pace.hpp"

#include <algorithm>

#include "runtime/master/control/allowances.hpp"

namespace troupe {
namespace {

constexpr double kReportSeconds = 0.2;
/// Many feeders share this many timed reports a second. But each reports well within the time after
/// which the master takes a job to have stalled.
constexpr double kReportsInSecond = 500;
constexpr double kLongestReportSeconds = 2;

/// Together, the feeders may hold back this share of the way to the next change. It leaves room for
/// feeders that were given their pace earlier, when the way was longer.
constexpr double kShareOfWay = 0.25;
/// The limit on runs may grow late by this share of the batches so far, and the rate may fall late
/// by this share of the job.
constexpr double kLateGrowth = 1.0 / 64;
constexpr double kLateFall = 0.001;

}  // namespace

pb::Pace steady_pace(size_t feeders) {
  pb::Pace pace;
  pace.set_seconds(std::clamp(static_cast<double>(feeders) / kReportsInSecond, kReportSeconds,
                              kLongestReportSeconds));
  return pace;
}

pb::Pace training_pace(const pb::Job& job, const TrainingProgress& progress, size_t feeders) {
  pb::Pace pace = steady_pace(feeders);
  const auto share_of = [&](double way, double tolerated) {
    return std::max(way * kShareOfWay, tolerated) /
           static_cast<double>(std::max<size_t>(feeders, 1));
  };
  if (limit_on_runs(job, progress.batches).value_or(UINT64_MAX) < progress.most_runs) {
    const auto way = static_cast<double>(batches_until_limit_grows(job, progress.batches));
    const double batches = share_of(way, static_cast<double>(progress.batches) * kLateGrowth);
    pace.set_batches(std::max<uint64_t>(static_cast<uint64_t>(batches), 1));
  }
  if (const auto way = fraction_until_rate_falls(job, progress.fraction); way && progress.bytes > 0)
    pace.set_bytes(share_of(*way, kLateFall) * progress.bytes);
  return pace;
}

}  // namespace troupe
