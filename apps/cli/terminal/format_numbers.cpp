#include "apps/cli/terminal/format_numbers.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "runtime/metrics/metrics.hpp"
#include "runtime/metrics/staleness.hpp"

namespace troupe::cli {

std::string with_commas(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string as_size(uint64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, kUnits[unit]);
}

std::string as_clock(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string as_line(const pb::Scores& scores) {
  std::string line = fmt::format("{} records: {}", with_commas(scores.records()), describe(scores));
  if (!scores.has_mean_label()) return line;
  return fmt::format("{}  mean prediction {:.4f}  mean label {:.4f}", line,
                     scores.mean_prediction(), scores.mean_label());
}

std::string constant_line(const pb::Scores& scores) {
  if (!scores.has_constant()) return "";
  return fmt::format("         a constant prediction gets {}\n", describe(scores.constant()));
}

std::string as_line(const pb::Staleness& staleness) {
  return fmt::format("a batch missed {:.1f} updates on average, and at most {}", mean_of(staleness),
                     staleness.highest());
}

IdleThreads idle_threads_of(const pb::Status& job) {
  if (job.stage().kind() != pb::Stage::TRAIN || job.threads_in_use() >= job.threads())
    return IdleThreads::kNone;
  return job.has_staleness() ? IdleThreads::kRampUp : IdleThreads::kSyncSteps;
}

}  // namespace troupe::cli
