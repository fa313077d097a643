#include "apps/cli/terminal/progress.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "apps/cli/terminal/console.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "runtime/job/stages/stages.hpp"

namespace troupe::cli {
namespace {

constexpr std::chrono::seconds kLineEvery{5};

std::string heading(const pb::Status& status) {
  if (!status.has_stage()) return "starting";
  const bool training = status.stage().kind() == pb::Stage::TRAIN;
  return stage_name(status.stage()) + (training ? fmt::format("/{}", status.passes()) : "");
}

std::string figures(const pb::Status& status) {
  if (!status.has_scores()) return "...";
  const pb::Scores& scores = status.scores();
  return fmt::format(
      "{:.0f}%  {} records/s  {} left  {} {:.3f}  limit: {}", 100 * status.fraction_done(),
      with_commas(static_cast<uint64_t>(status.records_per_second())),
      status.has_seconds_left() ? as_clock(status.seconds_left()) : "?",
      scores.has_auc() ? "auc" : "loss", scores.has_auc() ? scores.auc() : scores.loss(),
      status.bottleneck() == pb::FEEDER  ? "reading"
      : status.bottleneck() == pb::SHARD ? "shards"
                                         : "computing");
}

}  // namespace

Progress::~Progress() { show_bar(""); }

void Progress::wait(const std::string& doing) {
  if (std::exchange(waiting_, doing) != doing) say_at_ = clock_.now() + std::chrono::seconds(1);
  if (!say_at_ || clock_.now() < *say_at_) return;
  say_at_.reset();
  show_bar("");
  spdlog::info(doing);
}

void Progress::show(const pb::Status& status) {
  waiting_.clear();
  const size_t columns = bar_columns();
  if (columns > 0) {
    constexpr size_t kText = 74;
    const size_t width = std::clamp<size_t>(columns, kText + 5, kText + 30) - kText;
    const auto filled = static_cast<size_t>(status.fraction_done() * static_cast<double>(width));
    const std::string line = fmt::format("{} [{:<{}}] {}", heading(status),
                                         std::string(filled, '#'), width, figures(status));
    show_bar(line.substr(0, columns));
  } else if (clock_.now() - last_line_ >= kLineEvery) {
    last_line_ = clock_.now();
    spdlog::info("{} {}", heading(status), figures(status));
  }
}

}  // namespace troupe::cli
