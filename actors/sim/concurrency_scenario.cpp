#include "actors/sim/concurrency_scenario.hpp"

#include <fmt/core.h>

#include "actors/sim/paced_worker.hpp"
#include "actors/sim/sim_node.hpp"
#include "runtime/net/link.hpp"

namespace troupe {
namespace {

constexpr Seconds kBatchTime{1e-3};
/// A message takes between a fifth of this and a little more than this.
constexpr Seconds kNetworkLatency{1e-4};
/// This share of the batches takes 5 to 25 times as long, as if its thread had lost its core.
constexpr double kStallChance = 0.005;
constexpr uint32_t kFeederNodes = 2;

/// The simulation's clock, on which training a batch takes time.
class PacedClock final : public Clock {
 public:
  explicit PacedClock(const Clock& inner) : inner_(inner) {}
  Time now() const override { return inner_.now(); }
  void note_trained_batch() const override { spend_batch_time(); }

 private:
  const Clock& inner_;
};

/// What the scenario's programs share. They may outlive the function that adds them.
struct Measurement {
  std::optional<PacedClock> clock;
  Seconds computing{};
  std::optional<pb::Summary> summary;
};

/// Returns the function that draws the times of one trainer's batches, and adds them to the total.
std::function<Seconds()> draw_trainer(Random& random,
                                      const std::shared_ptr<Measurement>& measured) {
  const double slowness = 0.7 + 0.6 * random.unit();
  return [&random, measured, slowness] {
    const double luck =
        random.unit() < kStallChance ? 5 + 20 * random.unit() : 0.8 + 0.4 * random.unit();
    const Seconds time = kBatchTime * slowness * luck;
    measured->computing += time;
    return time;
  };
}

Program paced_node(Simulation& simulation, const Host& host, std::string name,
                   const NodeConfig& config, const std::shared_ptr<Measurement>& measured) {
  const auto start = [&random = simulation.random(), host, config, measured](const Machine& given) {
    if (!measured->clock) measured->clock.emplace(given.host.clock);
    const Machine machine{given.system,    {host.disk, host.shell, *measured->clock},
                          given.transport, given.address,
                          given.id,        given.exit,
                          given.after};
    return start_node(machine, settings_of(config), [&random, machine, measured] {
      return spawn_paced_worker(machine, draw_trainer(random, measured));
    });
  };
  return {std::move(name), start};
}

/// Submits the job, and tries again for as long as the master has not started.
void submit_when_up(const Machine& machine, const pb::Submit& request,
                    const std::shared_ptr<Measurement>& measured) {
  const auto link = Link::dial(machine.transport, {"master", 7000});
  link->call(request, [=](const Arrival& reply) {
    link->connection().close();
    if (reply.hangup)
      return machine.after(Seconds(0.05), [=] { submit_when_up(machine, request, measured); });
    pb::Summary& summary = measured->summary.emplace();
    reply.refusal ? summary.set_failure(reply.refusal->message) : reply.parse(summary);
  });
}

}  // namespace

ConcurrencyOutcome concurrency_scenario(Simulation& simulation, const Host& host,
                                        const pb::Plan& plan, uint32_t trainers, uint32_t shards) {
  simulation.use_fixed_timing(kNetworkLatency);
  const auto measured = std::make_shared<Measurement>();
  const auto add = [&](std::string name, const NodeConfig& config) {
    simulation.add(paced_node(simulation, host, std::move(name), config, measured));
  };
  const auto joined = std::make_shared<uint32_t>(0);
  simulation.on_log(
      [=](std::string_view line) { *joined += line.starts_with("joined the master") ? 1 : 0; });
  if (shards == 0) {
    add("master", {.roles = {"master", "shard", "feeder", "trainer"}, .threads = trainers});
  } else {
    add("master", {.roles = {"master"}, .shards = shards});
    const auto add_all = [&](const std::string& role, uint32_t count) {
      for (uint32_t i = 0; i < count; ++i) {
        add(fmt::format("{}{}", role, i), {.roles = {role},
                                           .master = "master:7000",
                                           .rank = role == "shard" ? i : 0,
                                           .threads = 1});
      }
    };
    add_all("shard", shards);
    add_all("feeder", kFeederNodes);
    add_all("trainer", trainers);
    simulation.run_calmly([&] { return *joined >= shards + kFeederNodes + trainers; });
  }

  pb::Submit request;
  *request.mutable_plan() = plan;
  request.set_token(1);
  simulation.add({"user", [=](const Machine& machine) {
                    submit_when_up(machine, request, measured);
                    return Process();
                  }});
  // Each call has limits that end a scenario that hangs, so a long job needs a call for each
  // stretch.
  while (!measured->summary) {
    const Seconds goal = measured->computing + Seconds(10);
    simulation.run_calmly([&] { return measured->summary || measured->computing > goal; });
  }
  const pb::Summary& summary = *measured->summary;
  if (summary.has_failure()) throw Error("{}", summary.failure());
  return {summary, measured->computing.count() / trainers / summary.train_seconds()};
}

}  // namespace troupe
