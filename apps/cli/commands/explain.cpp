#include <spdlog/spdlog.h>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/sample_rows.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/inference/importance.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

/// Returns a bounded sample of the job's test data as one batch.
pb::Batch sampled_records(const Host& host, const pb::Job& job) {
  const RowSample sample =
      sample_rows(host, job.input(), whole_files(host, job.input(), job.test()));
  if (!sample.first_failure.empty()) throw Error("{}", sample.first_failure);
  pb::Batch records = BatchMaker(host.disk, job.input(), Labels::kRequired, BadRows::kList)
                          .make(sample, RowUse::kScore);
  // A sample of a large file may start in the middle of a quoted cell, which makes a false bad row.
  if (sample.counted_all && std::cmp_greater(records.bad_rows_size(), job.max_bad_rows())) {
    throw Error("{}\n  to skip such rows, pass --max-bad-rows {}", records.bad_rows(0).error(),
                records.bad_rows_size());
  }
  if (records.records() < 2)
    throw Error("the data needs at least two usable records, whose values can be exchanged");
  if (!sample.has_every_row())
    spdlog::info("the scores are from a sample of {} records", with_commas(records.records()));
  return records;
}

Json importances_as_json(const Importances& found) {
  Json json{{"score", found.score_name()},
            {"scores", to_json(found.unshuffled)},
            {"columns", Json::array()}};
  for (const ShuffledColumn& column : found.columns) {
    json["columns"].push_back({{"name", column.name},
                               {"importance", found.fall_of(column)},
                               {"shuffled", found.score_of(column.scores)}});
  }
  return json;
}

std::string importances_as_text(const Importances& found) {
  size_t width = std::string_view("column").size();
  for (const ShuffledColumn& column : found.columns)
    width = std::max(width, as_cell(column.name).size());
  std::string text = fmt::format("{:<{}}  {:>10}  {} when shuffled\n", "column", width,
                                 "importance", found.score_name());
  for (const ShuffledColumn& column : found.columns) {
    const double fall = found.fall_of(column);
    const double score = found.score_of(column.scores);
    text += fmt::format("{:<{}}  ", as_cell(column.name), width) +
            (found.unshuffled.has_rmse() ? fmt::format("{:>10.4g}  {:.5g}\n", fall, score)
                                         : fmt::format("{:>10.4f}  {:.4f}\n", fall, score));
  }
  return text;
}

void explain_model(const Arguments& arguments, const Host& host) {
  const pb::Job job = resolve_job(host, spooled(host.disk, arguments.job()));
  if (LossNeeds(job.graph()).ranks_items) {
    throw UsageError(
        "model {} ranks items for a user, and explain works only on models that predict labels\n  "
        "to see what a column adds, train without it and compare the test scores",
        quote(job.graph().name()));
  }
  if (job.input().label_kind() == pb::Input::NONE) {
    throw UsageError(
        "model {} learns without labels, so it has no score to explain\n  see troupe neighbours",
        quote(job.graph().name()));
  }
  const pb::Batch records = sampled_records(host, job);
  const auto store =
      load_weights(host.disk, job.init_from(), read_model(host.disk, job.init_from()), host.budget);
  const Importances found = measure_importances(job, *store, records, check_signals);
  if (found.columns.size() == 1 && !find_format(job.input().format()).has_categories) {
    spdlog::warn(
        "{} files give a model all their features in one slot, so there is nothing to rank\n  to "
        "rank features, train on a CSV or libffm file",
        job.input().format());
  }
  spdlog::info("with nothing shuffled, {}", as_line(found.unshuffled));
  arguments.has("--json") ? print_json(importances_as_json(found))
                          : print(importances_as_text(found));
}

}  // namespace

Command explain_command() {
  return {"explain", "Rank the columns by how much a model's score falls when each is shuffled",
          "troupe explain model --data held-out.csv",
          with_input_flags(
              {saved_model_argument("init_from"),
               {"--data", "PATH...", "Labelled data, best some that the model was not trained on",
                "test", true},
               memory_flag(),
               json_flag()}),
          explain_model};
}

}  // namespace troupe::cli
