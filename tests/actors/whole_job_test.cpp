// These tests run the real actors on CAF's deterministic scheduler, with no threads and with a fake
// disk and clock.

#include <spdlog/spdlog.h>

#include <caf/event_based_actor.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/node/node.hpp"
#include "runtime/job/plan.hpp"
#include "runtime/storage/saved_model.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"

namespace troupe::test {
namespace {

struct Stepped : FakeHost {
  Stepped() {
    spdlog::set_level(spdlog::level::warn);
    disk.files = {
        {"feed", kWordsFeed}, {"train", rows.text}, {"test", gzip(WordRows(300, 2).text)}};
  }

  /// Runs a whole job, delivering one message at a time to an actor that `seed` picks at random.
  pb::Summary run(uint64_t seed, int threads, const std::string& more = "") {
    const pb::Plan plan = make_plan(host, job(fmt::format(R"(
      model: "bow" dim: 8 hidden: 8 train: "train" test: "test" output: "model"
      input {{ feed_file: "feed" }} optimizer {{ learning_rate: 0.1 }} passes: 3 batch_size: 7
      shuffle_records: 50 task_bytes: 3000 partitions: 3 save_every_pass: true threads: {} {})",
                                                          threads, more)));
    caf::actor_system_config config;
    config.set("scheduler.policy", caf::atom("testing"));
    caf::actor_system system(config);
    auto& scheduler = dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
    std::optional<pb::Summary> summary;
    {
      const Roles roles(system, host, Threads::kScheduler, lone_node(), nullptr);
      system.spawn(
          [&](caf::event_based_actor* self, const pb::Plan& job) {
            pb::Submit submit;
            *submit.mutable_plan() = job;
            ask(
                self, roles.board().installed<Master>(), submit,
                [&](pb::Summary& result) { summary = result; },
                [&](const std::string& message) { summary.emplace().set_failure(message); });
          },
          plan);
      for (Random random{seed}; !summary && !scheduler.jobs.empty();) {
        const uint32_t next = random.below(static_cast<uint32_t>(scheduler.jobs.size()));
        std::swap(scheduler.jobs.front(), scheduler.jobs[next]);
        scheduler.try_run_once();
        clock.advance(std::chrono::milliseconds(1));
      }
    }
    scheduler.run();
    REQUIRE_MESSAGE(summary, "the job hangs with seed ", seed);
    return summary.value_or(pb::Summary());
  }

  Counts saved_counts() {
    const auto store = load_weights(disk, "model", read_model(disk, "model"));
    Counts counts;
    for (uint32_t id = 0; id < 3; ++id) {
      store->with(PartitionId{id}, [&](const Partition& partition) {
        partition.for_each_row(0, [&](const RowView& row) { counts[row.key] = row.count; });
      });
    }
    return counts;
  }

  WordRows rows{1000};
};

}  // namespace

TEST_CASE_FIXTURE(Stepped, "a whole job trains every record once under any schedule") {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const pb::Summary summary = run(seed, 3);
    REQUIRE(summary.failure() == "");
    CHECK(summary.records_trained() == 3000);
    CHECK(summary.test().records() == 300);
    CHECK(summary.test().auc() > 0.8);
    CHECK(saved_counts() == rows.times(3));
  }
}

TEST_CASE_FIXTURE(Stepped, "a schedule repeats and on one thread it does not matter") {
  CHECK(run(1, 3).model_digest() == run(1, 3).model_digest());
  CHECK(run(1, 3).model_digest() != run(2, 3).model_digest());
  const std::string digest = run(0, 1).model_digest();
  REQUIRE_FALSE(digest.empty());
  for (uint64_t seed = 1; seed < 10; ++seed) CHECK(run(seed, 1).model_digest() == digest);
}

TEST_CASE_FIXTURE(Stepped, "in sync mode neither the schedule nor the threads matter") {
  const std::string digest = run(0, 1, R"(mode: "sync")").model_digest();
  REQUIRE_FALSE(digest.empty());
  for (uint64_t seed = 1; seed < 10; ++seed) {
    CHECK(run(seed, 3, R"(mode: "sync")").model_digest() == digest);
  }
  CHECK(saved_counts() == rows.times(3));
}

TEST_CASE_FIXTURE(Stepped, "a job whose disk fills at any point fails and says so") {
  for (uint64_t changes = 0; changes < 60; changes += 3) {
    disk.changes_left = changes;
    CHECK(run(changes, 2).failure() == Has{"the disk is full"});
  }
}

TEST_CASE_FIXTURE(Stepped, "a failed test saves the trained model aside under any schedule") {
  disk.files["test"] = WordRows(300).text + "1 x 1 0\n" + WordRows(300).text + "oops\n";
  for (uint64_t seed = 0; seed < 10; ++seed) {
    disk.files.erase("model/untested/__model__");
    CHECK(run(seed, 3).failure() == Has{"it is in model/untested"});
    CHECK(read_model(disk, "model/untested").records_trained() == 3000);
    CHECK_FALSE(disk.info("model/__model__"));
  }
}

}  // namespace troupe::test
