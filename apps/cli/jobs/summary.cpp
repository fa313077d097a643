#include "apps/cli/jobs/summary.hpp"

#include <spdlog/spdlog.h>

#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/warning_log.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/host/stopwatch.hpp"
#include "runtime/job/stages/verdict.hpp"

namespace troupe::cli {
namespace {

double records_per_second(const pb::Summary& summary) {
  if (summary.train_seconds() <= 0) return 0;
  return static_cast<double>(summary.records_trained()) / summary.train_seconds();
}

uint64_t words_per_second(const pb::Summary& summary) {
  return static_cast<uint64_t>(static_cast<double>(summary.words_trained()) /
                               summary.train_seconds());
}

Json timings_as_json(const Timings& timings) {
  Json json = Json::object();
  for (const pb::Timing& timing : timings) json[timing.name()] = timing.seconds();
  return json;
}

using TaskFailures = google::protobuf::RepeatedPtrField<pb::TaskFailure>;

Json task_failures_as_json(const TaskFailures& failures) {
  Json json = Json::array();
  for (const pb::TaskFailure& failure : failures) {
    const pb::Task& task = failure.task();
    json.push_back({{"file", task.path()},
                    {"begin", task.begin()},
                    {"end", task.has_end() ? task.end() : task.file_bytes()},
                    {"stage", failure.stage()},
                    {"cause", failure.cause()}});
  }
  return json;
}

std::string task_failures_as_text(std::string_view label, const TaskFailures& failures) {
  std::string text;
  for (const pb::TaskFailure& failure : failures) {
    const pb::Task& task = failure.task();
    const std::string part =
        task.has_end() ? fmt::format(", bytes {} to {}", task.begin(), task.end()) : "";
    text += fmt::format("{:<9}{}{}, first in {}: {}\n", label, task.path(), part, failure.stage(),
                        in_one_line(failure.cause()));
  }
  return text;
}

/// Returns the settings that the job ran with, of which troupe may have chosen some.
Json settings_as_json(const pb::Job& job) {
  Json json{{"model", job.graph().name()},
            {"format", job.input().format()},
            {"passes", job.passes()},
            {"batch_size", job.batch_size()},
            {"learning_rate", std::stod(fmt::to_string(job.optimizer().learning_rate()))}};
  if (job.input().has_objective()) json["objective"] = job.input().objective();
  if (job.input().has_positive_label()) json["positive_label"] = job.input().positive_label();
  for (const pb::Column& column : job.input().columns())
    json["columns"][column.name()] = describe_kind(column);
  return json;
}

Json summary_as_json(const pb::Job& job, const pb::Summary& summary, uint32_t restarts) {
  Json json{{"records_trained", summary.records_trained()},
            {"passes", summary.passes()},
            {"train_seconds", summary.train_seconds()},
            {"records_per_second", std::llround(records_per_second(summary))},
            {"restarts", restarts},
            {"bad_rows", summary.bad_rows()},
            {"skipped_tasks", task_failures_as_json(summary.skipped())},
            {"changed_tasks", task_failures_as_json(summary.changed())},
            {"staleness", to_json(summary.staleness())},
            {"train", to_json(summary.train())}};
  if (summary.has_words_trained()) json["words_per_second"] = words_per_second(summary);
  if (job.has_stream()) {
    json["stream"] = to_json(summary.stream());
    if (summary.has_valid()) json["valid"] = to_json(summary.valid());
  } else if (summary.has_valid()) {
    json.update({{"best_pass", summary.best_pass()},
                 {"kept_starting_model", kept_starting_model(summary)},
                 {"valid", to_json(summary.valid())}});
  }
  if (summary.has_test()) json["test"] = to_json(summary.test());
  if (job.cache())
    json["cache"] = {{"hits", summary.cache_hits()}, {"misses", summary.cache_misses()}};
  json["model_digest"] = summary.model_digest();
  json["settings"] = settings_as_json(job);
  json["warnings"] = logged_warnings();
  if (job.profile()) {
    json["profile"] = {{"stages", timings_as_json(summary.stage_timings())},
                       {"steps", timings_as_json(summary.timings())}};
  }
  return json;
}

std::string timings_as_text(std::string_view title, const Timings& timings) {
  double total = 0;
  for (const pb::Timing& timing : timings) total += timing.seconds();
  std::string text = fmt::format("\n{:<34}{:>9}\n", title, "seconds");
  for (const pb::Timing& timing : timings) {
    text += fmt::format("  {:<32}{:9.3f}{:6.1f}%\n", timing.name(), timing.seconds(),
                        100 * timing.seconds() / total);
  }
  return text;
}

std::string stream_as_text(const pb::Summary& summary) {
  const pb::StreamTotals& totals = summary.stream();
  std::string text;
  if (summary.train().records() > 0) {
    text += fmt::format("scored   {}\nrecent   {}\n", as_line(summary.train()),
                        as_line(totals.recent()));
  }
  if (summary.has_valid()) text += fmt::format("valid    {}\n", as_line(summary.valid()));
  if (totals.published() + totals.held_back() == 0) return text;
  return text + fmt::format("versions {} published, {} held back{}\n", totals.published(),
                            totals.held_back(),
                            totals.is_holding_back() ? ", including the last" : "");
}

std::string summary_as_text(const pb::Job& job, const pb::Summary& summary) {
  const char* unit = job.has_stream() ? (summary.passes() == 1 ? "round" : "rounds")
                                      : (summary.passes() == 1 ? "pass" : "passes");
  std::string text = fmt::format("trained  {} records in {} {}, {:.2f} s, {} records/s\n",
                                 with_commas(summary.records_trained()), summary.passes(), unit,
                                 summary.train_seconds(),
                                 with_commas(static_cast<uint64_t>(records_per_second(summary))));
  if (job.choices().model()) {
    text += fmt::format("chosen   --model {} --passes {} --batch-size {}\n", job.graph().name(),
                        job.passes(), job.batch_size());
  }
  if (summary.has_words_trained()) {
    text += fmt::format("words    {} read, {} a second\n", with_commas(summary.words_trained()),
                        with_commas(words_per_second(summary)));
  }
  if (summary.staleness().highest() > 0)
    text += fmt::format("stale    {}\n", as_line(summary.staleness()));
  if (summary.bad_rows() > 0) text += fmt::format("skipped  {} bad rows\n", summary.bad_rows());
  text += task_failures_as_text("skipped", summary.skipped()) +
          task_failures_as_text("changed", summary.changed());
  if (job.cache())
    text += fmt::format("cache    {} of {} tasks came from it\n", summary.cache_hits(),
                        summary.cache_hits() + summary.cache_misses());
  if (job.has_stream()) {
    text += stream_as_text(summary);
  } else if (summary.has_valid()) {
    text += fmt::format("valid    {}\n{}kept     {}\n", as_line(summary.valid()),
                        further_lines(summary.valid()),
                        kept_starting_model(summary) ? "the starting model, which no pass beat"
                                                     : fmt::format("pass {}", summary.best_pass()));
  }
  if (summary.has_test())
    text += fmt::format("test     {}\n{}", as_line(summary.test()), further_lines(summary.test()));
  if (job.has_stream() && summary.model_digest().empty()) return text;
  text += fmt::format("model    {}, digest {}\n",
                      job.output().empty() ? "not saved (no --output)" : job.output(),
                      summary.model_digest());
  if (!job.profile()) return text;
  return text + timings_as_text("stages", summary.stage_timings()) +
         timings_as_text("training, added over threads", summary.timings());
}

}  // namespace

void print_summary(const Arguments& arguments, const pb::Job& job, const pb::Summary& summary,
                   std::optional<uint32_t> restarts) {
  // The warnings advise on passes and held-out scores, which a stream does not have.
  if (!job.has_stream()) {
    for (const std::string& warning : warnings_about(job, summary)) spdlog::warn(warning);
  } else if (summary.records_trained() == 0 && summary.stream().version() == 0) {
    spdlog::warn("no record has been trained, so no model was saved");
  }
  arguments.has("--json")
      ? print_json(summary_as_json(job, summary, restarts.value_or(summary.recoveries())))
      : print(summary_as_text(job, summary));
}

}  // namespace troupe::cli
