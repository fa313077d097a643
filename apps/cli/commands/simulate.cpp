#include <spdlog/spdlog.h>

#include "actors/sim/cluster_scenario.hpp"
#include "actors/sim/concurrency_scenario.hpp"
#include "actors/sim/scale_scenario.hpp"
#include "actors/sim/serving_scenario.hpp"
#include "apps/cli/flags/command.hpp"
#include "apps/cli/flags/job_flags.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/base/error.hpp"
#include "runtime/host/temp_folder.hpp"
#include "runtime/job/plan.hpp"
#include "runtime/job/step_size.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kTimelinesShown = 3;
constexpr size_t kLinesShown = 80;

/// Trains the job in --job on simulated trainers, and prints its scores and how busy they were.
void simulate_job(const Arguments& arguments, const Host& host) {
  if (arguments.has("--streams"))
    throw UsageError("--streams makes its own jobs\n  leave out --job");
  if (arguments.has("--seeds") || arguments.has("--timeline"))
    throw UsageError("--job simulates one seed with no faults\n  leave out --seeds and --timeline");
  const pb::Job job = job_of(arguments, host, asked_job(arguments, host.disk)).value();
  require_training_files(job);
  if (job.has_stream())
    throw UsageError("a simulated job has fixed files\n  leave `stream` out of the job");
  if (job.cache()) throw UsageError("a simulated job has no cache\n  leave `cache` out of the job");
  const uint32_t trainers = arguments.count("--trainers", 10, 1, 1024);
  const uint32_t shards = arguments.count("--shards", 0, 1, 1024);
  const TempFolder work_folder;
  pb::Plan plan = make_plan(host, job, work_folder.path());
  if (shards > 0) choose_dense_every(host, plan, trainers);
  ConcurrencyOutcome result;
  const auto outcome = Simulation::of(arguments.number("--seed", 1), [&](Simulation& simulation) {
    result = concurrency_scenario(simulation, host, plan, trainers, shards);
  });
  if (outcome.failure) throw Error("{}", *outcome.failure);
  const pb::Summary& summary = result.summary;
  Json json{{"trainers", trainers},
            {"busy", result.busy},
            {"staleness", to_json(summary.staleness())},
            {"records_trained", summary.records_trained()},
            {"train", to_json(summary.train())},
            {"model_digest", summary.model_digest()}};
  if (summary.has_test()) json["test"] = to_json(summary.test());
  if (arguments.has("--json")) return print_json(json);
  print(fmt::format("trainers  {}, busy {:.0f}% of the time\nstale     {}\n", trainers,
                    100 * result.busy, as_line(summary.staleness())));
  if (summary.has_test()) print(fmt::format("test      {}\n", as_line(summary.test())));
}

/// Runs one seed of the usual clusters. Every eighth seed goes on with a second simulation, in
/// which a server follows a job.
Simulation::Outcome simulate_seed(uint64_t seed) {
  Simulation::Outcome outcome = Simulation::of(seed, cluster_scenario);
  if (outcome.failure || seed % 8 != 0) return outcome;
  const Simulation::Outcome served = Simulation::of(seed, serving_scenario);
  outcome.failure = served.failure;
  outcome.digest = mix(outcome.digest) ^ served.digest;
  for (const auto& [kind, count] : served.faults) outcome.faults[kind] += count;
  outcome.timeline.insert(outcome.timeline.end(), served.timeline.begin(), served.timeline.end());
  return outcome;
}

void simulate_faults(const Arguments& arguments, const Host& host) {
  if (arguments.has("--set")) throw UsageError("--set needs --job");
  const uint64_t first = arguments.number("--seed", 1);
  const bool sized = arguments.has("--trainers") || arguments.has("--shards");
  const bool streams = arguments.has("--streams");
  if (streams && sized)
    throw UsageError(
        "with --streams, the seed chooses the cluster\n  leave out --trainers and --shards");
  const char* replay_with = sized ? ", with the same size" : streams ? " --streams" : "";
  const ClusterSize size{arguments.count("--trainers", 10, 1, 4096),
                         arguments.count("--shards", 2, 1, 1024)};
  const uint32_t seeds =
      arguments.count("--seeds", arguments.has("--seed") || sized ? 1 : 100, 1, UINT32_MAX);
  MasterWork work;
  const auto at_scale = [&](Simulation& simulation) { work = scale_scenario(simulation, size); };
  const bool whole = arguments.has("--timeline");
  std::vector<uint64_t> failed;
  std::map<std::string, uint64_t> by_kind;
  uint64_t faults = 0;
  uint64_t digest = 0;
  Time said = host.clock.now();
  for (uint32_t i = 0; i < seeds; ++i) {
    const Simulation::Outcome outcome = sized     ? Simulation::of(first + i, at_scale)
                                        : streams ? Simulation::of(first + i, stream_scenario)
                                                  : simulate_seed(first + i);
    digest = mix(digest) ^ outcome.digest;
    for (const auto& [kind, count] : outcome.faults) {
      by_kind[kind] += count;
      faults += count;
    }
    if (outcome.failure) {
      failed.push_back(outcome.seed);
      const size_t lines = whole ? SIZE_MAX : failed.size() <= kTimelinesShown ? kLinesShown : 0;
      spdlog::error("a seed has failed\n{}  to replay it: troupe simulate --seed {} --timeline{}",
                    describe(outcome, lines), outcome.seed, replay_with);
    } else if (whole) {
      spdlog::info("seed {}\n{}", outcome.seed, describe(outcome, SIZE_MAX));
    }
    if (host.clock.now() - said < std::chrono::seconds(10)) continue;
    said = host.clock.now();
    spdlog::info("{} of {} seeds, {} failures", i + 1, seeds, failed.size());
  }
  const std::string trace = fmt::format("{:016x}", digest);
  Json json{{"seeds", seeds},        {"failures", failed.size()}, {"faults_injected", faults},
            {"trace_digest", trace}, {"failed_seeds", failed},    {"faults", by_kind}};
  std::string text = fmt::format("seeds     {}\nfailures  {}\nfaults    {}\ntrace     {}\n",
                                 with_commas(seeds), failed.size(), with_commas(faults), trace);
  if (sized) {
    json["master_per_task"] = {{"messages", work.messages}, {"seconds", work.seconds}};
    text += fmt::format("master    {:.1f} messages and {:.0f} µs for each task\n", work.messages,
                        work.seconds * 1e6);
  }
  arguments.has("--json") ? print_json(json) : print(text);
  if (!failed.empty()) throw Error("{} of {} seeds failed", failed.size(), seeds);
}

void simulate(const Arguments& arguments, const Host& host) {
  arguments.has("--job") ? simulate_job(arguments, host) : simulate_faults(arguments, host);
}

}  // namespace

Command simulate_command() {
  return {"simulate",
          "Simulate clusters with random faults, and check the models that they train",
          "troupe simulate --seeds 1000",
          {{"--seed", "S", "The first seed (default: 1). Each seed gives one simulation"},
           {"--seeds", "N",
            "How many seeds to simulate (default: 100, or 1 with --seed,\n"
            "--trainers or --shards)"},
           {"--streams", "", "Simulate jobs that watch a folder, and not jobs with fixed files"},
           {"--trainers", "N",
            "Simulate one job on N trainers, and measure the master's work\n"
            "(default with --shards: 10)"},
           {"--shards", "N",
            "Simulate one job on N shards, and measure the master's work\n"
            "(default with --trainers: 2)"},
           {"--job", "FILE",
            "Train this job, on its real files and with no faults, on --trainers\n"
            "that all work at once. They are threads of one process, unless\n"
            "--shards is given"},
           {"--set", "KEY=VALUE...", "With --job: set a field of the job or its graph"},
           {"--timeline", "", "Log everything that happens in each simulation"},
           json_flag()},
          simulate};
}

}  // namespace troupe::cli
