#include "actors/sim/scale_scenario.hpp"

#include <fmt/core.h>

#include "actors/sim/job_workload.hpp"
#include "actors/sim/sim_node.hpp"

namespace troupe {
namespace {

constexpr uint32_t kFeeders = 10;
/// The job is large enough that every pass has more than one batch for each of 1,000 trainers.
constexpr uint32_t kTasks = 100;
constexpr uint32_t kBatchesInTask = 12;
constexpr uint32_t kRecordsInBatch = 4;

using Exits = std::map<std::string, std::function<void(const std::string&)>>;

void add_nodes_of_size(Simulation& simulation, ClusterSize size,
                       const std::shared_ptr<Exits>& exits) {
  const auto add = [&](const std::string& role, uint32_t number) {
    NodeConfig config{.roles = {role}, .shards = size.shards, .threads = 1};
    (role == "master" ? config.state : config.master) = role == "master" ? "state" : "master0:7000";
    if (role == "shard") config.rank = number;
    const std::string name = fmt::format("{}{}", role, number);
    simulation.add({name, [name, exits, settings = settings_of(config)](const Machine& machine) {
                      (*exits)[name] = machine.exit;
                      return start_node(machine, settings);
                    }});
  };
  add("master", 0);
  for (uint32_t i = 0; i < size.shards; ++i) add("shard", i);
  for (uint32_t i = 0; i < kFeeders; ++i) add("feeder", i);
  for (uint32_t i = 0; i < size.trainers; ++i) add("trainer", i);
}

}  // namespace

MasterWork scale_scenario(Simulation& simulation, ClusterSize size) {
  pb::Job job;
  job.set_model("lr");
  job.set_passes(3);
  job.set_batch_size(kRecordsInBatch);
  job.set_staleness(0);
  job.set_ramp_runs(0);
  job.set_checkpoint_seconds(3600);
  const auto workload =
      std::make_shared<JobWorkload>(simulation, job, kTasks, kBatchesInTask * kRecordsInBatch);
  const auto exits = std::make_shared<Exits>();
  add_nodes_of_size(simulation, size, exits);
  simulation.repeat_only(is_repeatable);

  const auto joined = std::make_shared<uint32_t>(0);
  const auto passes = std::make_shared<uint32_t>(0);
  simulation.on_log([=](std::string_view line) {
    *joined += line.starts_with("joined the master") ? 1 : 0;
    *passes += line.starts_with(fmt::format("pass {} of", *passes + 1)) ? 1 : 0;
  });
  simulation.run_calmly([&] { return *joined >= size.shards + kFeeders + size.trainers; });
  simulation.add(workload->user({"master0", 7000}));
  simulation.run_calmly([&] { return *passes == 1; });
  const Simulation::Work before = simulation.work_of("master0");
  simulation.run_calmly([&] { return *passes == 2; });
  const Simulation::Work after = simulation.work_of("master0");

  for (const char* victim : {"shard0", "master0"}) {
    const uint64_t until = simulation.work_of("master0").messages + kTasks;
    simulation.run_calmly([&] { return simulation.work_of("master0").messages >= until; });
    exits->at(victim)("it crashes");
  }
  simulation.run([&] { return workload->is_done(); });
  workload->check();
  return {static_cast<double>(after.messages - before.messages) / kTasks,
          (after.time - before.time).count() / kTasks};
}

}  // namespace troupe
