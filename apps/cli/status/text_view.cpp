#include <fmt/format.h>

#include <array>

#include "apps/cli/status/views.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "runtime/base/error.hpp"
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

std::string job_as_text(const pb::ClusterStatus& status) {
  const pb::Status& job = status.job();
  std::string text = fmt::format("{}: {}\n{} records trained", state_name(status.state()),
                                 job.doing(), with_commas(job.records_trained()));
  if (status.queued_jobs() > 0)
    text += fmt::format("; more jobs waiting: {}", status.queued_jobs());
  text += '\n';
  if (status.state() == pb::ClusterStatus::RUNNING) {
    text += fmt::format(
        "progress    {:.0f}%, {} left, {} records/s\nbottleneck  {}\n", 100 * job.fraction_done(),
        job.has_seconds_left() ? as_clock(job.seconds_left()) : "?",
        with_commas(static_cast<uint64_t>(job.records_per_second())), bottleneck_name(job));
    text += fmt::format(
        "threads     {} of {}{}\nstaleness   {:.1f}\n", job.threads_in_use(), job.threads(),
        idle_threads_of(job) == IdleThreads::kRampUp ? ", and more as training settles" : "",
        job.staleness());
  }
  std::vector<double> losses;
  std::vector<double> aucs;
  for (const pb::Sample& sample : status.history()) {
    losses.push_back(sample.train().loss());
    if (sample.train().has_auc()) aucs.push_back(sample.train().auc());
  }
  text += sparkline("loss", losses) + sparkline("auc", aucs);
  if (!status.has_checkpoint()) return text;
  return text + fmt::format("checkpoint  {} ago, at {} records, {}; gone back to one {} times\n",
                            as_clock(status.checkpoint().seconds_ago()),
                            with_commas(status.checkpoint().records_trained()),
                            as_size(status.checkpoint().bytes()), status.recoveries());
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
  std::string text =
      job_as_text(status) + fmt::format("\n  {:<9}{:>5}{:>12}  node\n", "state", "load", "memory");
  for (const NodeStatus* node : nodes_in_order(status)) {
    text += fmt::format("  {:<9}{:5.2f}{:>12}  {}\n", node->state(), node->vitals().load(),
                        as_size(node->vitals().resident_bytes()), node_name(node->info()));
    text += restarts_as_text(node->vitals().tree());
  }
  if (const std::string launched = restarts_as_text(status.processes()); !launched.empty()) {
    text += "\n  processes\n" + launched;
  }
  if (!status.departures().empty()) text += '\n';
  for (const auto& gone : status.departures()) {
    text += fmt::format("  left {} ago: {}: {}\n", as_clock(gone.seconds_ago()), gone.node(),
                        in_one_line(gone.reason()));
  }
  return text;
}

}  // namespace troupe::cli
