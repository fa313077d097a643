#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <array>

#include "apps/cli/status/views.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "runtime/base/error.hpp"
#include "runtime/job/stages/verdict.hpp"
#include "runtime/net/node_info.hpp"

namespace troupe::cli {
namespace {

/// Returns a line that draws `values` as a small bar chart, or an empty string if there are fewer
/// than two.
std::string sparkline(std::string_view name, const std::vector<double>& values) {
  constexpr size_t kColumns = 48;
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (values.size() < 2) return "";
  const auto [low, high] = std::ranges::minmax(values);
  const size_t columns = std::min(kColumns, values.size());
  std::string bars;
  for (size_t column = 0; column < columns; ++column) {
    const double value = values[column * (values.size() - 1) / (columns - 1)];
    bars += kBars.at(high > low ? static_cast<size_t>((value - low) / (high - low) * 7) : 0);
  }
  return fmt::format("{:<12}{} {:.4f}\n", name, bars, values.back());
}

/// A job that is still running is never shown as 100% done.
double percent_done(const pb::Status& job) { return std::min(100 * job.fraction_done(), 99.0); }

/// Returns a line with a label. The further lines of `text` are indented below its first.
std::string labelled(std::string_view label, const std::string& text) {
  return fmt::format("{:<12}{}\n", label, absl::StrReplaceAll(text, {{"\n", "\n            "}}));
}

std::string stall_as_text(const pb::ClusterStatus& status) {
  std::string text =
      fmt::format("no progress for {:.0f} seconds", status.job().seconds_without_progress());
  if (!status.job().has_stream()) text += fmt::format(", at {:.0f}%", percent_done(status.job()));
  for (const NodeStatus* node : nodes_in_order(status)) {
    if (node->has_doing())
      text += fmt::format("\n{}: {}", node_name(node->info()), in_one_line(node->doing()));
  }
  return labelled("stalled", text);
}

std::string progress_as_text(const pb::Status& job) {
  if (job.stream().idle()) return "";
  const std::string speed =
      with_commas(static_cast<uint64_t>(job.records_per_second())) + " records/s";
  const std::string first =
      job.has_stream()
          ? labelled("speed", speed)
          : fmt::format("progress    {:.0f}%, {}{} left, {}\n", percent_done(job),
                        job.may_stop_early() && job.has_seconds_left() ? "up to " : "",
                        job.has_seconds_left() ? as_clock(job.seconds_left()) : "?", speed);
  return fmt::format(
      "{}bottleneck  {}\nthreads     {} of {}{}\nstaleness   {:.1f}\n", first, bottleneck_name(job),
      job.threads_in_use(), job.threads(),
      idle_threads_of(job) == IdleThreads::kRampUp ? ", and more as training settles" : "",
      job.staleness());
}

/// Returns a line with those of `counts` that are not 0, or an empty string if all are.
std::string counts_as_text(std::string_view label,
                           const std::vector<std::pair<std::string_view, uint64_t>>& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) {
    if (count > 0) parts.push_back(fmt::format("{}: {}", name, with_commas(count)));
  }
  return parts.empty() ? "" : labelled(label, fmt::to_string(fmt::join(parts, ", ")));
}

std::string stream_as_text(const pb::StreamStatus& stream) {
  const pb::StreamTotals& totals = stream.totals();
  std::string text = labelled("lag", fmt::format("{:.1f} s", stream.lag_seconds())) +
                     counts_as_text("waiting", {{"files", stream.waiting_files()},
                                                {"bytes", stream.waiting_bytes()},
                                                {"offsets", stream.waiting_offsets()}});
  if (totals.recent().records() > 0) text += labelled("recent", as_line(totals.recent()));
  if (stream.has_model_age_seconds())
    text += labelled("model age", fmt::format("{:.1f} s", stream.model_age_seconds()));
  text += counts_as_text("models",
                         {{"published", totals.published()}, {"held back", totals.held_back()}});
  text += counts_as_text("left out", {{"bad rows", stream.bad_rows()},
                                      {"skipped tasks", totals.skipped_tasks()},
                                      {"changed files", totals.changed_files()},
                                      {"lost offsets", totals.lost_offsets()}});
  if (totals.is_holding_back())
    text += labelled("warning", "the latest model was held back for its validation loss");
  if (stream.has_pinned_version()) {
    text += labelled("pinned", fmt::format("version {}, until troupe rollback --release",
                                           stream.pinned_version()));
  }
  if (!stream.source_failure().empty()) text += labelled("source", stream.source_failure());
  return text;
}

std::string result_as_text(const pb::EndedJob& job) {
  const pb::Summary& summary = job.summary();
  std::string text = labelled("took", as_clock(job.seconds()));
  if (summary.has_valid() && summary.has_stream()) {
    text += labelled("valid", as_line(summary.valid()));
  } else if (summary.has_valid()) {
    text += labelled("kept",
                     kept_starting_model(summary)
                         ? "the starting model, which no pass beat"
                         : fmt::format("pass {} of {}", summary.best_pass(), summary.passes())) +
            labelled("valid", as_line(summary.valid()));
  }
  if (summary.has_test()) text += labelled("test", as_line(summary.test()));
  text += labelled("model",
                   fmt::format("{}, digest {}", job.output().empty() ? "not saved" : job.output(),
                               summary.model_digest()));
  for (const std::string& warning : job.warnings()) text += labelled("warning", warning);
  return text;
}

/// Draws the training scores. Those of a finished job end with the pass that it kept.
std::string curves_as_text(const pb::ClusterStatus& status, const pb::EndedJob* finished) {
  std::vector<double> losses;
  std::vector<double> aucs;
  for (const pb::Sample& sample : status.history()) {
    if (finished != nullptr && finished->summary().has_valid() &&
        !finished->summary().has_stream() && sample.pass() > finished->summary().best_pass())
      break;
    losses.push_back(sample.train().loss());
    if (sample.train().has_auc()) aucs.push_back(sample.train().auc());
  }
  return sparkline("loss", losses) + sparkline("auc", aucs);
}

std::string checkpoint_as_text(const pb::ClusterStatus& status) {
  if (!status.has_checkpoint()) return "";
  const uint32_t times = status.recoveries();
  return fmt::format(
      "checkpoint  {} ago, at {} records, {}{}\n", as_clock(status.checkpoint().seconds_ago()),
      with_commas(status.checkpoint().records_trained()), as_size(status.checkpoint().bytes()),
      times == 0 ? ""
                 : fmt::format("; the job has gone back to a checkpoint {}",
                               times == 1 ? "once" : fmt::format("{} times", times)));
}

std::string job_as_text(const pb::ClusterStatus& status) {
  const pb::Status& job = status.job();
  std::string text = fmt::format("{}: {}\n{} records trained", state_name(status.state()),
                                 job.doing(), with_commas(job.records_trained()));
  if (status.queued_jobs() > 0)
    text += fmt::format("; more jobs waiting: {}", status.queued_jobs());
  text += '\n';
  if (status.state() == pb::ClusterStatus::RUNNING)
    text += job.stalled() ? stall_as_text(status) : progress_as_text(job);
  if (job.has_stream()) text += stream_as_text(job.stream());
  const pb::EndedJob* finished = last_result(status);
  if (finished != nullptr && finished->summary().has_failure()) finished = nullptr;
  if (finished != nullptr) text += result_as_text(*finished);
  return text + curves_as_text(status, finished) + checkpoint_as_text(status);
}

/// Lists the jobs that have ended and the nodes that have left, each with the newest first.
std::string events_as_text(const pb::ClusterStatus& status) {
  std::string text;
  for (const pb::EndedJob& job : status.recent_jobs()) {
    const pb::Summary& summary = job.summary();
    text += fmt::format("  {} {} ago: job {}", outcome_name(job.outcome()),
                        as_clock(job.seconds_ago()), job.number());
    if (job.outcome() == pb::EndedJob::FAILED) {
      text += ": " + absl::StrReplaceAll(summary.failure(), {{"\n", "\n  "}});
    } else if (job.outcome() == pb::EndedJob::FINISHED && summary.has_test()) {
      text += ": test on " + as_line(summary.test());
    }
    text += '\n';
  }
  for (const auto& gone : status.departures()) {
    text += fmt::format("  left {} ago: {}: {}\n", as_clock(gone.seconds_ago()), gone.node(),
                        in_one_line(gone.reason()));
  }
  return text.empty() ? "" : '\n' + text;
}

std::string restarts_as_text(const google::protobuf::RepeatedPtrField<pb::Supervised>& tree) {
  std::string text;
  for (const pb::Supervised& child : tree) {
    if (child.restarts() == 0) continue;
    text += fmt::format("    {} > {}: restarts {}, last because: {}\n", child.supervisor(),
                        child.name(), child.restarts(), in_one_line(child.last_failure()));
  }
  return text;
}

}  // namespace

std::string status_as_text(const pb::ClusterStatus& status) {
  std::string text = job_as_text(status) + events_as_text(status) +
                     fmt::format("\n  {:<9}{:>5}{:>12}  node\n", "state", "load", "memory");
  for (const NodeStatus* node : nodes_in_order(status)) {
    text += fmt::format("  {:<9}{:5.2f}{:>12}  {}\n", node->state(), node->vitals().load(),
                        as_size(node->vitals().resident_bytes()), node_name(node->info()));
    text += restarts_as_text(node->vitals().tree());
  }
  if (const std::string launched = restarts_as_text(status.processes()); !launched.empty()) {
    text += "\n  processes\n" + launched;
  }
  return text;
}

}  // namespace troupe::cli
