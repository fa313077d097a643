#include "apps/cli/terminal/format_numbers.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "runtime/base/error.hpp"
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

std::string further_lines(const pb::Scores& scores, size_t indent) {
  std::string text;
  const auto add = [&](const std::string& line) { text += std::string(indent, ' ') + line + '\n'; };
  if (scores.has_constant()) add("a constant prediction gets " + describe(scores.constant()));
  if (scores.has_popularity()) add("the most popular items get " + describe(scores.popularity()));
  if (const auto entropy = normalised_entropy(scores)) {
    add(fmt::format("normalised entropy {:.4f}  calibration {:.4f}", *entropy,
                    calibration_ratio(scores).value_or(0)));
  }
  if (scores.has_groups()) add(describe_groups(scores));
  for (const pb::Scores& head : scores.heads()) {
    add(fmt::format("label {}, {}", quote(head.label()),
                    head.records() > 0 ? as_line(head) : "0 records"));
    text += further_lines(head, indent + 2);
  }
  return text;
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
