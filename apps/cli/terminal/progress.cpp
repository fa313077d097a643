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

std::string limit_of(const pb::Status& status) {
  if (const IdleThreads idle = idle_threads_of(status); idle != IdleThreads::kNone) {
    return fmt::format("{}, {} of {} threads",
                       idle == IdleThreads::kRampUp ? "ramp-up" : "--sync-batches",
                       status.threads_in_use(), status.threads());
  }
  return status.bottleneck() == pb::FEEDER  ? "reading"
         : status.bottleneck() == pb::SHARD ? "shards"
                                            : "computing";
}

std::string figures(const pb::Status& status) {
  if (!status.has_scores()) return "...";
  const pb::Scores& scores = status.scores();
  return fmt::format("{:.0f}%  {} records/s  {} left  {} {:.3f}  limit: {}",
                     100 * status.fraction_done(),
                     with_commas(static_cast<uint64_t>(status.records_per_second())),
                     status.has_seconds_left() ? as_clock(status.seconds_left()) : "?",
                     scores.has_auc() ? "auc" : "loss",
                     scores.has_auc() ? scores.auc() : scores.loss(), limit_of(status));
}

std::string stream_bar(const pb::Status& status) {
  const pb::StreamStatus& stream = status.stream();
  const pb::Scores& scores = stream.totals().recent();
  std::string line =
      fmt::format("{}  {} records  lag {:.1f} s", stream.idle() ? "waiting" : "training",
                  with_commas(status.records_trained()), stream.lag_seconds());
  if (scores.records() == 0) return line;
  return line + fmt::format("  recent {} {:.3f}", scores.has_auc() ? "auc" : "loss",
                            scores.has_auc() ? scores.auc() : scores.loss());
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
  // The master itself logs how a stream is doing.
  if (status.has_stream()) return show_bar(stream_bar(status).substr(0, bar_columns()));
  const IdleThreads idle = idle_threads_of(status);
  // The first few runs go one at a time even on two threads, which is too brief to need a reason.
  if (idle == IdleThreads::kRampUp && status.threads_in_use() > 1 &&
      !std::exchange(explained_ramp_, true)) {
    spdlog::info(
        "the job does not use all {} threads yet, because early in training many updates at once "
        "would make the model worse; it adds threads as it goes on",
        status.threads());
  }
  const size_t columns = bar_columns();
  if (columns > 0) {
    const size_t text = idle == IdleThreads::kNone ? 74 : 96;
    const size_t width = std::clamp<size_t>(columns, text + 5, text + 30) - text;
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
