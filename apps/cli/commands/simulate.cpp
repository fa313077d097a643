#include <spdlog/spdlog.h>

#include "actors/sim/cluster_scenario.hpp"
#include "actors/sim/scale_scenario.hpp"
#include "apps/cli/flags/command.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "runtime/base/error.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kTimelinesShown = 3;
constexpr size_t kLinesShown = 80;

void simulate(const Arguments& arguments, const Host& host) {
  const uint64_t first = arguments.number("--seed", 1);
  const bool sized = arguments.has("--trainers") || arguments.has("--shards");
  const ClusterSize size{arguments.count("--trainers", 10, 1, 4096),
                         arguments.count("--shards", 2, 1, 1024)};
  const uint32_t seeds =
      arguments.count("--seeds", arguments.has("--seed") || sized ? 1 : 100, 1, UINT32_MAX);
  MasterWork work;
  const auto scenario = [&](Simulation& simulation) {
    sized ? void(work = scale_scenario(simulation, size)) : cluster_scenario(simulation);
  };
  const bool whole = arguments.has("--timeline");
  std::vector<uint64_t> failed;
  std::map<std::string, uint64_t> by_kind;
  uint64_t faults = 0;
  uint64_t digest = 0;
  Time said = host.clock.now();
  for (uint32_t i = 0; i < seeds; ++i) {
    const Simulation::Outcome outcome = Simulation::of(first + i, scenario);
    digest = mix(digest) ^ outcome.digest;
    for (const auto& [kind, count] : outcome.faults) {
      by_kind[kind] += count;
      faults += count;
    }
    if (outcome.failure) {
      failed.push_back(outcome.seed);
      const size_t lines = whole ? SIZE_MAX : failed.size() <= kTimelinesShown ? kLinesShown : 0;
      spdlog::error("a seed has failed\n{}  to replay it: troupe simulate --seed {} --timeline{}",
                    describe(outcome, lines), outcome.seed, sized ? ", with the same size" : "");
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

}  // namespace

Command simulate_command() {
  return {"simulate",
          "Simulate clusters with random faults, and check the models that they train",
          "troupe simulate --seeds 1000",
          {{"--seed", "S", "The first seed (default: 1). Each seed gives one simulation"},
           {"--seeds", "N",
            "How many seeds to simulate (default: 100, or 1 with --seed,\n"
            "--trainers or --shards)"},
           {"--trainers", "N",
            "Simulate one job on N trainers, and measure the master's work\n"
            "(default with --shards: 10)"},
           {"--shards", "N",
            "Simulate one job on N shards, and measure the master's work\n"
            "(default with --trainers: 2)"},
           {"--timeline", "", "Log everything that happens in each simulation"},
           json_flag()},
          simulate};
}

}  // namespace troupe::cli
