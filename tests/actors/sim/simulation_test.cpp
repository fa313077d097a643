#include <caf/event_based_actor.hpp>

#include "actors/sim/cluster_scenario.hpp"
#include "actors/sim/scale_scenario.hpp"
#include "actors/sim/simulated.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// Returns a scenario in which an actor writes 300 files, and counts each one as safe once it is
/// written. The scenario checks that all of them are whole, which holds only if the actor syncs
/// them.
Simulation::Scenario file_writer(bool syncs) {
  return [syncs](Simulation& simulation) {
    const auto files = std::make_shared<int>(0);
    const auto behave = [=](caf::event_based_actor* self, const Machine& machine) {
      self->send(self, 0);
      return caf::behavior{[=](int /*turn*/) {
        try {
          const auto file = machine.host.disk.create(fmt::format("files/{}", *files));
          file->write("whole");
          if (syncs) file->sync();
          machine.host.disk.sync_folder("files");
        } catch (const Error& error) {
          return machine.exit(error.what());
        }
        if (++*files < 300) self->send(self, 0);
      }};
    };
    simulation.add({"writer", [=](const Machine& machine) {
                      const auto actor = machine.system.spawn(behave, machine);
                      actor->attach_functor([=] { machine.exit("its actor has ended"); });
                      return Process{nullptr, [=] { return std::vector{actor}; }};
                    }});
    simulation.run([&] { return *files >= 300; });
    for (int i = 0; i < 300; ++i) {
      simulation.check(simulation.disk().files[fmt::format("files/{}", i)] == "whole",
                       "a file that was acknowledged is not whole");
    }
  };
}

}  // namespace

TEST_CASE_FIXTURE(Simulated, "simulated clusters train every record once under every fault") {
  check_seeds(300, cluster_scenario);
  CHECK((faults.size() == 19 || std::getenv("TROUPE_SEED") != nullptr));
}

TEST_CASE_FIXTURE(Simulated, "a client that connects while a node's roles restart is answered") {
  // With this seed, the user submits a job to a slow master that is about to be stopped.
  check_seeds(1, cluster_scenario, 2985);
}

TEST_CASE("twenty times the trainers give the master no more messages for a task") {
  std::map<uint32_t, MasterWork> work;
  for (const uint32_t trainers : {10, 200}) {
    const auto outcome = Simulation::of(1, [&](Simulation& world) {
      work[trainers] = scale_scenario(world, {trainers, 4});
    });
    REQUIRE_MESSAGE(!outcome.failure, describe(outcome, 40));
  }
  CHECK(work[10].messages > 2);
  CHECK(work[200].messages < 1.1 * work[10].messages);
}

TEST_CASE_FIXTURE(Simulated, "a user's own actor passes, unless it forgets to sync") {
  check_seeds(50, file_writer(true));
  Simulation::Outcome outcome;
  for (uint64_t seed = 1; seed <= 50 && !outcome.failure; ++seed) {
    outcome = Simulation::of(seed, file_writer(false));
  }
  CHECK(describe(outcome, 100) == Has{"power cut"});
  CHECK(describe(outcome, 0) == Has{"fails: a file that was acknowledged is not whole"});
}

TEST_CASE("a scenario that never ends fails as a hang") {
  const auto outcome =
      Simulation::of(1, [](Simulation& world) { world.run([] { return false; }); });
  CHECK(outcome.failure.value_or("") == Has{"it hangs"});
}

TEST_CASE_FIXTURE(Workspace, "simulate gives a seed the same trace, alone or among others") {
  const Json many = json("troupe simulate --seed 5 --seeds 20");
  CHECK(many["failures"] == 0);
  CHECK(many["faults_injected"] > 20);
  CHECK(many == json("troupe simulate --seed 5 --seeds 20"));
  CHECK(many["trace_digest"] != json("troupe simulate --seed 6 --seeds 20")["trace_digest"]);
  const std::string timeline = "troupe simulate --timeline 2>&1 >/dev/null --seed ";
  CHECK(output(timeline + "5 --seeds 3") == Has{printed(timeline + "7 | tail -n +2")});
}

}  // namespace troupe::test
