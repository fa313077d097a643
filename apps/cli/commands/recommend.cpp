#include <fmt/format.h>

#include "apps/cli/jobs/check_files.hpp"
#include "apps/cli/jobs/saved_towers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/output.hpp"
#include "runtime/data/records/record.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

void print_recommendations(SavedTowers& towers, const Host& host, const pb::Job& job,
                           const RecommendSettings& settings, Output& output) {
  std::string text;
  towers.recommend(host, job, settings, [&](const std::string& user, const Ranking& ranking) {
    const std::string cell = as_cell(user);
    for (const ScoredItem& found : ranking) {
      fmt::format_to(std::back_inserter(text), "{}\t{}\t{}\n", cell,
                     as_cell(towers.name_of(found.item)), found.score);
    }
    output.write_if_large(text);
  });
  output.write(text);
}

/// Writes one JSON object piece by piece, because its list may not fit in memory.
void print_recommendations_as_json(SavedTowers& towers, const Host& host, const pb::Job& job,
                                   const RecommendSettings& settings, Output& output) {
  std::string text = R"({"recommendations":[)";
  const char* gap = "";
  const SavedTowers::Totals totals =
      towers.recommend(host, job, settings, [&](const std::string& user, const Ranking& ranking) {
        const std::string quoted = to_string(Json(user));
        for (const ScoredItem& found : ranking) {
          fmt::format_to(std::back_inserter(text), R"({}{{"user":{},"item":{},"score":{}}})",
                         std::exchange(gap, ","), quoted,
                         to_string(Json(towers.name_of(found.item))), found.score);
        }
        output.write_if_large(text);
      });
  output.write(text + fmt::format(R"(],"users":{},"cold_users":{},"exact":{},"search_seconds":{}}})"
                                  "\n",
                                  totals.users, totals.cold_users, totals.is_exact,
                                  totals.seconds));
}

void recommend(const Arguments& arguments, const Host& host) {
  const RecommendSettings settings = RecommendSettings::of(arguments);
  const std::string folder = arguments.text("MODEL");
  const pb::SavedModel model = read_model(host.disk, folder);
  require_towers(model.job());
  const pb::Job job = resolve_job(host, arguments.job());
  check_files(host.disk, whole_files(host, job.input(), job.test()), arguments.text("--output"),
              "recommendations");
  Output output(host, arguments.text("--output"), arguments.job().input());

  const auto weights = load_weights(host.disk, folder, model, host.budget);
  SavedTowers towers(folder, model, *weights);
  arguments.has("--json") ? print_recommendations_as_json(towers, host, job, settings, output)
                          : print_recommendations(towers, host, job, settings, output);
  output.finish();
}

}  // namespace

Command recommend_command() {
  return {"recommend", "Print the best items for each user, among those that they have not had",
          "troupe recommend model --data events.csv --top-k 10",
          with_input_flags(
              {saved_model_argument("init_from"),
               {"--data", "PATH...", "The users' events: files, folders or globs, or - for stdin",
                "test", true},
               {"--top-k", "N", "How many items to print for each user (default: 10)"},
               {"--exact", "", "Score every item, even if there are more than 100,000"},
               threads_flag(),
               {"--output", "FILE", "Write to this file or URL instead of stdout"},
               json_flag()}),
          recommend};
}

}  // namespace troupe::cli
