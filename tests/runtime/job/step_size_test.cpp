#include "runtime/job/step_size.hpp"

#include <fmt/format.h>

#include "runtime/job/plan.hpp"
#include "runtime/job/resume_check.hpp"
#include "runtime/master/job/job_inputs.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {
namespace {

/// Plans jobs for a file of 1,000 rows, in batches of ten.
struct HundredBatches : FakeHost {
  HundredBatches() {
    for (int row = 0; row < 1000; ++row) disk.files["rows"] += "1 5:1\n";
  }
  pb::Plan plan(const std::string& settings) {
    return make_plan(
        host,
        job(R"(model: "lr" train: "rows" batch_size: 10 input { format: "libsvm" } )" + settings));
  }
  std::string advice(const std::string& settings) {
    return fmt::to_string(fmt::join(advice_on_concurrency(host, plan(settings)), "\n"));
  }
};

}  // namespace

TEST_CASE_FIXTURE(HundredBatches, "a larger job gets larger steps in sync mode") {
  const auto step = [&](const std::string& settings) {
    return plan(R"(mode: "sync" )" + settings).job().sync_batches();
  };
  CHECK(step("passes: 100") == 4);
  CHECK(step("passes: 1400") == 16);
  CHECK(step("passes: 1400 threads: 48 workers: 3") == 16);
  CHECK(step("passes: 900000") == 64);
  CHECK(step("passes: 900000 sync_batches: 4") == 4);
  CHECK(step(R"(passes: 900000 optimizer { name: "sgd" })") == 4);
}

TEST_CASE_FIXTURE(HundredBatches,
                  "a job that was stopped with steps of the old default resumes with them") {
  const pb::Plan now = plan(R"(mode: "sync" passes: 900000)");
  pb::Plan before = now;
  before.clear_chose_sync_batches();
  before.mutable_job()->clear_sync_batches();
  CHECK(difference(before, now) == std::nullopt);
  pb::Progress progress;
  *progress.mutable_job() = before.job();
  CHECK(resumed_plan(now, progress).job().sync_batches() == 4);
  CHECK(difference(now, plan(R"(mode: "sync" passes: 900000 sync_batches: 8)")).value_or("") ==
        Has{"sync_batches"});
}

TEST_CASE_FIXTURE(HundredBatches,
                  "a large job on a cluster exchanges large dense weights less often") {
  const auto on_cluster = [&](const std::string& settings, uint64_t threads = 2) {
    pb::Plan made = make_plan(
        host, job(R"(train: "rows" batch_size: 10 input { format: "libsvm" } )" + settings));
    choose_dense_every(host, made, threads);
    return made;
  };
  const auto group = [&](const std::string& settings) {
    return on_cluster(settings).job().dense_every();
  };
  CHECK(group(R"(model: "ctr-dnn" passes: 200)") == 1);
  CHECK(group(R"(model: "ctr-dnn" passes: 9000 push_every: 256)") < 14);
  CHECK(group(R"(model: "ctr-dnn" passes: 1320)") == 10);
  CHECK(group(R"(model: "ctr-dnn" passes: 9000)") == 32);
  CHECK(group(R"(model: "ctr-dnn" passes: 9000 dense_every: 1)") == 1);
  CHECK(group(R"(model: "ctr-dnn" passes: 9000 mode: "sync")") == 1);
  CHECK(group(R"(model: "ctr-dnn" passes: 9000 optimizer { name: "sgd" })") == 1);
  CHECK(group(R"(model: "lr" passes: 9000)") == 1);
  // Each of 800 threads has 1,125 runs, which leaves time for a slow start twice as long.
  CHECK(on_cluster(R"(model: "ctr-dnn" passes: 9000)", 200).job().dense_every() == 32);
  CHECK(on_cluster(R"(model: "ctr-dnn" passes: 9000)", 800).job().dense_every() == 4);

  // A job resumes with the groups that it began with, on a cluster or not.
  const std::string settings = R"(model: "ctr-dnn" passes: 1320)";
  const pb::Plan chosen = on_cluster(settings);
  pb::Plan plain = chosen;
  plain.clear_chose_dense_every();
  plain.mutable_job()->clear_dense_every();
  for (const auto& [before, now] : {std::pair(plain, chosen), std::pair(chosen, plain)}) {
    CHECK(difference(before, now) == std::nullopt);
    pb::Progress progress;
    *progress.mutable_job() = before.job();
    CHECK(resumed_plan(now, progress).job().dense_every() == before.job().dense_every());
  }
  CHECK(difference(chosen, on_cluster(settings + " dense_every: 3")).value_or("") ==
        Has{"dense_every"});
}

TEST_CASE_FIXTURE(HundredBatches,
                  "settings that cost quality draw a warning, and the defaults none") {
  CHECK(advice("") == "");
  CHECK(advice(R"(mode: "sync")") == "");
  CHECK(advice("push_every: 16 passes: 100") == "");
  CHECK(advice("push_every: 16") == Has{"too few updates"});
  CHECK(advice("dense_every: 16") == Has{"lower --dense-every"});
  CHECK(advice(R"(mode: "sync" sync_batches: 64)") == Has{"lower --sync-batches"});
  CHECK(advice(R"(push_every: 16 passes: 100 optimizer { name: "sgd" })") ==
        Has{"16 times as long"});
  CHECK(advice("ramp_runs: 0") == Has{"leave ramp_runs out"});
  CHECK(advice(R"(mode: "geo")") == Has{"plain SGD"});
}

}  // namespace troupe::test
