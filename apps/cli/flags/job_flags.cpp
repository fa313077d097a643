#include "apps/cli/flags/job_flags.hpp"

#include <spdlog/spdlog.h>

#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/base/error.hpp"
#include "runtime/host/stopwatch.hpp"
#include "runtime/job/built_in_models.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/params/exchange/dispatcher.hpp"
#include "runtime/params/optimizers/optimizer.hpp"

namespace troupe::cli {
namespace {

double records_per_second(const pb::Summary& summary) {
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

Json summary_as_json(const pb::Job& job, const pb::Summary& summary, uint32_t restarts) {
  Json json{{"records_trained", summary.records_trained()},
            {"passes", summary.passes()},
            {"train_seconds", summary.train_seconds()},
            {"records_per_second", std::llround(records_per_second(summary))},
            {"restarts", restarts},
            {"bad_rows", summary.bad_rows()},
            {"skipped_tasks", task_failures_as_json(summary.skipped())},
            {"changed_tasks", task_failures_as_json(summary.changed())},
            {"train", to_json(summary.train())}};
  if (summary.has_words_trained()) json["words_per_second"] = words_per_second(summary);
  if (summary.has_valid())
    json.update({{"best_pass", summary.best_pass()}, {"valid", to_json(summary.valid())}});
  if (summary.has_test()) json["test"] = to_json(summary.test());
  if (job.cache())
    json["cache"] = {{"hits", summary.cache_hits()}, {"misses", summary.cache_misses()}};
  json["model_digest"] = summary.model_digest();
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

std::string summary_as_text(const pb::Job& job, const pb::Summary& summary) {
  std::string text = fmt::format("trained  {} records in {} {}, {:.2f} s, {} records/s\n",
                                 with_commas(summary.records_trained()), summary.passes(),
                                 summary.passes() == 1 ? "pass" : "passes", summary.train_seconds(),
                                 with_commas(static_cast<uint64_t>(records_per_second(summary))));
  if (summary.has_words_trained()) {
    text += fmt::format("words    {} read, {} a second\n", with_commas(summary.words_trained()),
                        with_commas(words_per_second(summary)));
  }
  if (summary.bad_rows() > 0) text += fmt::format("skipped  {} bad rows\n", summary.bad_rows());
  text += task_failures_as_text("skipped", summary.skipped()) +
          task_failures_as_text("changed", summary.changed());
  if (job.cache())
    text += fmt::format("cache    {} of {} tasks came from it\n", summary.cache_hits(),
                        summary.cache_hits() + summary.cache_misses());
  if (summary.has_valid()) {
    text += fmt::format("valid    {}\nkept     pass {}\n", as_line(summary.valid()),
                        summary.best_pass());
  }
  if (summary.has_test()) text += fmt::format("test     {}\n", as_line(summary.test()));
  text += fmt::format("model    {}, digest {}\n",
                      job.output().empty() ? "not saved (no --output)" : job.output(),
                      summary.model_digest());
  if (!job.profile()) return text;
  return text + timings_as_text("stages", summary.stage_timings()) +
         timings_as_text("training, added over threads", summary.timings());
}

}  // namespace

std::optional<pb::Job> job_of(const Arguments& arguments, const Host& host,
                              const std::function<pb::Job()>& last_job) {
  pb::Job asked;
  if (arguments.has("--job")) asked = read_text_file<pb::Job>(host.disk, arguments.text("--job"));
  overlay(asked, arguments.job());
  if (arguments.has("--cache")) asked.set_cache(arguments.text("--cache") != "off");
  if (!last_job) asked = spooled(host.disk, std::move(asked));
  pb::Job job = resolve_job(host, asked, arguments.all("--set"), last_job);
  if (job.admit_after() > 1 && job.passes() >= job.admit_after()) {
    spdlog::warn(
        "each pass counts an id again, so {} passes admit every id with --admit-after {}\n  use "
        "--min-count to leave out the rare ones",
        job.passes(), job.admit_after());
  }
  if (!arguments.has("--print-job")) return job;
  job.clear_dictionary();  // It comes from the parent again.
  arguments.has("--json") ? print_json({{"job", to_text(job)}}) : print(to_text(job));
  return std::nullopt;
}

void require_training_files(const pb::Job& job) {
  if (job.train().empty()) throw UsageError("there is nothing to train on\n  pass --train PATH");
}

std::string state_of(const Arguments& arguments, const pb::Job& job) {
  std::string state = arguments.text("--state");
  if (arguments.has("--state") && state.empty()) throw UsageError("--state needs a folder");
  if (state.empty() && arguments.has("--checkpoint-every")) {
    throw UsageError("--checkpoint-every needs --state, or no checkpoint would be kept");
  }
  if (state.empty() && job.has_checkpoint_seconds())
    spdlog::warn("with no --state, no checkpoint is kept");
  return state;
}

std::string cache_of(const Arguments& arguments, const pb::Job& job) {
  std::string folder = job.cache() ? arguments.text("--cache", "temp") : "";
  if (job.cache() && (folder.empty() || folder == "cluster"))
    throw UsageError("without --master, --cache takes a folder, temp or off");
  if (!job.cache() && arguments.has("--cache-size")) throw UsageError("--cache-size needs --cache");
  return folder;
}

Flag cache_size_flag() { return {"--cache-size", "SIZE", "Its capacity (default: 16GiB)"}; }

void print_summary(const Arguments& arguments, const pb::Job& job, const pb::Summary& summary,
                   std::optional<uint32_t> restarts) {
  arguments.has("--json")
      ? print_json(summary_as_json(job, summary, restarts.value_or(summary.recoveries())))
      : print(summary_as_text(job, summary));
}

Flags with_job_flags(Flags first) {
  std::string models;
  for (const BuiltInModel& model : built_in_models()) models.append(model.name).append(", ");
  first.insert(
      first.end(),
      {
          {"--job", "FILE", "A job file, which flags override"},
          {"--model", "NAME|FILE", models + "or a graph file", "model"},
          {"--train", "PATH...", "Files, folders or globs; plain, gzip or zstd", "train"},
          {"--test", "PATH...", "Score the trained model on these", "test"},
          {"--valid", "PATH...", "Score each pass on these, and keep the best", "valid"},
          {"--patience", "N", "Stop after N passes that are no better (default: 3)", "patience"},
          {"--output", "DIR", "Save the model here", "output"},
          {"--save-every-pass", "", "Also save DIR/pass-N", "save_every_pass"},
          {"--init-from", "MODEL", "Train on from a saved model", "init_from"},
          {"--state", "DIR", "Keep checkpoints here. The same command again resumes the job"},
          {"--checkpoint-every", "SECONDS", "The time between them (default: 30)",
           "checkpoint_seconds"},
          {"--max-failed-tasks", "N",
           "Skip up to N files or parts that cannot be read (default: 0)", "max_failed_tasks"},
          {"--cache", "DIR|temp|off",
           "Keep parsed records for later passes and jobs; with --master: cluster"},
          cache_size_flag(),
          {"--passes", "N", "Passes over the data", "passes"},
          {"--batch-size", "N", "Records in a batch", "batch_size"},
          {"--optimizer", "NAME", optimizer_names(), "optimizer.name"},
          {"--learning-rate,--lr", "RATE", "The optimiser's rate", "optimizer.learning_rate"},
          {"--l2", "STRENGTH", "L2 regularisation", "optimizer.l2"},
          {"--schedule", "NAME", "How the rate falls: constant, linear, cosine or exponential",
           "schedule"},
          {"--clip-norm", "LENGTH", "Scale a batch's gradient down to at most this", "clip_norm"},
          {"--kept-negatives", "SHARE",
           "The training data has only this share of the rows labelled no", "kept_negatives"},
          {"--min-count", "N", "Leave out words and ids that occur less often", "min_count"},
          {"--admit-after", "N", "Give an id a row only once it has occurred N times, with no scan",
           "admit_after"},
          {"--evict-after", "N", "Drop rows that N records have gone by without", "evict_after"},
          memory_flag(),
          {"--negatives", "N", "How many a sampled loss draws", "negatives"},
          {"--window", "N", "The words on either side that word2vec takes", "window"},
          {"--dim", "N", "The embedding's width", "dim"},
          {"--hidden", "N,N", "The hidden layers' widths", "hidden"},
          {"--seed", "N", "Decides the shuffle and the first values (default: 1)", "seed"},
          {"--set", "KEY=VALUE...", "Set any field of the job or its graph"},
          {"--mode", "NAME", "How updates meet: async (the default), sync or geo", "mode"},
          {"--push-every", "N", "Batches that share one push (default: 1; geo: 8)", "push_every"},
          {"--sync-batches", "K", "Batches in a step of sync mode (default: 4)", "sync_batches"},
          {"--staleness", "N",
           "Pushes to other nodes that a thread may be ahead of (default: 1; geo: 0)", "staleness"},
          {"--dispatcher", "NAME", "Places dense blocks: " + dispatcher_names(), "dispatcher"},
          {"--fetch", "A,B", "Log these layers' values as training goes", "fetch"},
          {"--profile", "", "Show the time for each layer and stage", "profile"},
          {"--print-job", "", "Print the job that would run, as a job file"},
          json_flag(),
      });
  return with_input_flags(std::move(first));
}

}  // namespace troupe::cli
