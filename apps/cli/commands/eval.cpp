#include <spdlog/spdlog.h>
#include "apps/cli/flags/command.hpp"
#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/jobs/run_job.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/stages/verdict.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

void eval(const Arguments& arguments, const Host& host) {
  const pb::Job job =
      without_optimizer_state(resolve_job(host, spooled(host.disk, arguments.job())));
  const pb::Summary summary = run_here(arguments, host, job);
  for (const std::string& warning : warnings_about(job, summary)) spdlog::warn(warning);
  const pb::Scores& scores = summary.test();
  arguments.has("--json") ? print_json(to_json(scores))
                          : print(as_line(scores) + '\n' + further_lines(scores));
}

}  // namespace

Command eval_command() {
  return {"eval", "Score a saved model on labelled data", "troupe eval model --data held-out.tsv",
          with_input_flags(
              {saved_model_argument("init_from"),
               {"--data", "PATH...", "The labelled data: files, folders or globs", "test", true},
               past_flag(),
               threads_flag(),
               memory_flag(),
               json_flag()}),
          eval};
}

}  // namespace troupe::cli
