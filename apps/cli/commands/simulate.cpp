#include <spdlog/spdlog.h>

#include "actors/sim/cluster_scenario.hpp"
#include "apps/cli/command.hpp"
#include "apps/cli/json.hpp"
#include "apps/cli/words.hpp"
#include "runtime/error.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kTimelinesShown = 3;
constexpr size_t kLinesShown = 80;

void simulate(const Arguments& arguments, const Host& host) {
  const uint64_t first = arguments.number("--seed", 1);
  const uint32_t seeds =
      arguments.count("--seeds", arguments.has("--seed") ? 1 : 100, 1, UINT32_MAX);
  const bool whole = arguments.has("--timeline");
  std::vector<uint64_t> failed;
  std::map<std::string, uint64_t> by_kind;
  uint64_t faults = 0;
  uint64_t digest = 0;
  Time said = host.clock.now();
  for (uint32_t i = 0; i < seeds; ++i) {
    const Simulation::Outcome outcome = Simulation::of(first + i, cluster_scenario);
    digest = mix(digest) ^ outcome.digest;
    for (const auto& [kind, count] : outcome.faults) {
      by_kind[kind] += count;
      faults += count;
    }
    if (outcome.failure) {
      failed.push_back(outcome.seed);
      const size_t lines = whole ? SIZE_MAX : failed.size() <= kTimelinesShown ? kLinesShown : 0;
      spdlog::error("a seed has failed\n{}  to replay it: troupe simulate --seed {} --timeline",
                    describe(outcome, lines), outcome.seed);
    } else if (whole) {
      spdlog::info("seed {}\n{}", outcome.seed, describe(outcome, SIZE_MAX));
    }
    if (host.clock.now() - said < std::chrono::seconds(10)) continue;
    said = host.clock.now();
    spdlog::info("{} of {} seeds, {} failures", i + 1, seeds, failed.size());
  }
  const std::string trace = fmt::format("{:016x}", digest);
  arguments.has("--json")
      ? print_json({{"seeds", seeds},
                    {"failures", failed.size()},
                    {"faults_injected", faults},
                    {"trace_digest", trace},
                    {"failed_seeds", failed},
                    {"faults", by_kind}})
      : print(fmt::format("seeds     {}\nfailures  {}\nfaults    {}\ntrace     {}\n",
                          with_commas(seeds), failed.size(), with_commas(faults), trace));
  if (!failed.empty()) throw Error("{} of {} seeds failed", failed.size(), seeds);
}

}  // namespace

Command simulate_command() {
  return {"simulate",
          "Run whole clusters with faults in this process, and check what they train",
          "troupe simulate --seeds 1000",
          {{"--seed", "S", "The first seed (default: 1)"},
           {"--seeds", "N", "How many (default: 100, or 1 with --seed)"},
           {"--timeline", "", "Show all that happens in each"},
           json_flag()},
          simulate};
}

}  // namespace troupe::cli
