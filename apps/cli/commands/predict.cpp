#include "apps/cli/flags/command.hpp"
#include "apps/cli/jobs/check_files.hpp"
#include "apps/cli/terminal/output.hpp"
#include "runtime/base/error.hpp"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/inference/predictor.hpp"
#include "runtime/inference/unknown_values.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

void predict(const Arguments& arguments, const Host& host) {
  const pb::Job job = resolve_job(host, arguments.job());
  const uint64_t top_k = arguments.number("--top-k", 1);
  if (top_k == 0) throw UsageError("--top-k must be 1 or more");
  const Tasks files = whole_files(host, job.input(), job.test());
  check_files(host.disk, files, arguments.text("--output"), "predictions");
  Output output(host, arguments.text("--output"), arguments.job().input());

  const auto store =
      load_weights(host.disk, job.init_from(), read_model(host.disk, job.init_from()), host.budget);
  Predictor predictor(job, *store, top_k);
  UnknownValues unknown(job, *store);
  BadRowLog bad_rows(host.disk, job.max_bad_rows(), job.output());
  for_each_batch(
      host, job.input(), files, Labels::kIgnored, bad_row_policy(job.max_bad_rows()),
      [&](const pb::Batch& batch) {
        for (const pb::BadRow& row : batch.bad_rows()) bad_rows.add(row);
        unknown.add(batch);
        output.write(predictor.predict(batch));
      },
      output.is_file() ? Streams::kInFullBatches : Streams::kAsTheyCome);
  output.finish();
  unknown.warn();
  bad_rows.summarise();
}

}  // namespace

Command predict_command() {
  return {
      "predict", "Print a saved model's prediction for each record, in input order",
      "troupe predict model --data tomorrow.tsv --output scores.tsv",
      with_input_flags(
          {saved_model_argument("init_from"),
           {"--data", "PATH...", "The data to score: files, folders or globs, or - for stdin",
            "test", true},
           {"--keep", "A,B",
            "Print these columns or slots (named input fields) before each\n"
            "score. For vw input, --keep tag prints the tag",
            "input.keep"},
           {"--top-k", "N", "How many of a classifier's likeliest labels to print (default: 1)"},
           memory_flag(),
           {"--output", "FILE", "Write to this file or URL instead of stdout"}}),
      predict};
}

}  // namespace troupe::cli
