#include "runtime/master/control/allowances.hpp"

#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {
namespace {

pb::Prepared trainer_with(uint32_t threads) {
  pb::Prepared prepared;
  prepared.set_threads(threads);
  prepared.set_most_runs(threads);
  return prepared;
}

/// Three trainers, which can have 1, 8 and 8 runs in flight.
struct ThreeTrainers {
  ThreeTrainers() {
    for (const uint64_t node : {1, 2, 3})
      allowances.add(NodeId{node}, trainer_with(node == 1 ? 1 : 8));
  }
  /// Lists the new allowances as NODE:RUNS.
  std::string divide(std::optional<uint64_t> limit) {
    std::string told;
    for (const auto& [node, allowance] : allowances.divide(limit))
      told += fmt::format("{}:{} ", static_cast<uint64_t>(node), allowance.runs());
    return told;
  }
  Allowances allowances;
};

/// A running job that a second worker, with 8 threads, has joined.
struct JobWithEightThreads : FakeCluster {
  void start(const std::string& settings) {
    start_job(settings);
    large = &join_worker();
    large->answer<pb::Prepared>();
    large->answer(trainer_with(8));
  }
  uint32_t allowed() const { return large->last<pb::Allowance>().runs(); }
  FakePeer* large = nullptr;
};

}  // namespace

TEST_CASE_FIXTURE(ThreeTrainers, "the limit is divided evenly, and only changes are told") {
  CHECK(divide(2) == "1:1 2:1 3:0 ");
  CHECK(divide(2) == "");
  CHECK(divide(7) == "2:3 3:3 ");
  CHECK(divide(std::nullopt) == "2:8 3:8 ");
  CHECK(divide(1000) == "");
}

TEST_CASE_FIXTURE(ThreeTrainers, "a lost trainer's allowance goes to another") {
  divide(2);
  allowances.remove(NodeId{2});
  CHECK(divide(2) == "3:1 ");
}

TEST_CASE_FIXTURE(ThreeTrainers, "rotating gives a trainer that had nothing its turn") {
  divide(2);
  allowances.rotate();
  CHECK(divide(2) == "2:0 3:1 ");
}

TEST_CASE_FIXTURE(JobWithEightThreads, "a job starts with one run in flight, and earns more") {
  start("ramp_runs: 300");
  CHECK(allowed() == 1);
  const pb::Lease lease = take_task();
  for (uint32_t batch = 0; batch < 299; ++batch) report(lease, batch);
  CHECK(allowed() == 2);
  for (uint32_t batch = 299; batch < 600; ++batch) report(lease, batch);
  CHECK(allowed() == 6);
  CHECK(status().job().threads_in_use() == 6);
  CHECK(status().job().threads() == 8);
}

TEST_CASE("the rate falls at the end of a job, but only if an update was stale") {
  pb::Job job;
  pb::Staleness staleness;
  CHECK(cool_down_factor(job, staleness, 1) == 1);
  staleness.set_highest(1);
  CHECK(cool_down_factor(job, staleness, 0.9) == 1);
  CHECK(cool_down_factor(job, staleness, 0.95) == 0.5);
  CHECK(cool_down_factor(job, staleness, 1) == 0.125);
  job.set_schedule("linear");
  CHECK(cool_down_factor(job, staleness, 1) == 1);
}

TEST_CASE_FIXTURE(JobWithEightThreads, "sync mode has no limit on the runs in flight") {
  start(R"(mode: "sync")");
  CHECK(allowed() == 8);
  CHECK(status().job().threads_in_use() == 4);
}

TEST_CASE("a job that updates its dense weights less often starts more slowly") {
  pb::Job job;
  CHECK(limit_on_runs(job, 2048) == 18);
  job.set_dense_every(16);
  CHECK(limit_on_runs(job, 2048) == 3);
  CHECK(batches_until_limit_grows(job, 2000) == 48);
}

}  // namespace troupe::test
