#include "runtime/master/control/report_pace.hpp"

#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {
namespace {

/// What it costs to train `batches` batches of one byte so fast that no timer ever fires.
struct PacedJob {
  PacedJob(uint64_t batches, size_t feeders) {
    const pb::Job job;
    pb::Staleness stale;
    stale.set_highest(1);
    TrainingProgress known{.bytes = static_cast<double>(batches), .most_runs = 64};
    std::vector<pb::Pace> paces(feeders, training_pace(job, known, feeders));
    std::vector<uint64_t> held(feeders);
    for (uint64_t trained = 1; trained <= batches; ++trained) {
      pb::Pace& pace = paces[trained % feeders];
      uint64_t& own = ++held[trained % feeders];
      if ((pace.has_batches() && own >= pace.batches()) ||
          (pace.has_bytes() && static_cast<double>(own) >= pace.bytes())) {
        known.batches += std::exchange(own, 0);
        known.fraction = static_cast<double>(known.batches) / known.bytes;
        pace = training_pace(job, known, feeders);
        ++reports;
      }
      // The master's decisions are on time if they are those of a little earlier.
      const auto limit = [&](uint64_t after) {
        return std::min(limit_on_runs(job, after).value(), known.most_runs);
      };
      const double fraction = static_cast<double>(trained) / known.bytes;
      if (limit(known.batches) < limit(trained - trained / 50) ||
          cool_down_factor(job, stale, known.fraction) >
              cool_down_factor(job, stale, fraction - 0.002)) {
        ++late_batches;
      }
    }
  }
  uint64_t reports = 0;
  uint64_t late_batches = 0;
};

}  // namespace

TEST_CASE("the limit on runs grows and the rate falls on time, for few reports at any size") {
  for (const size_t feeders : {1, 2, 7}) {
    for (const uint64_t batches : {100, 5000, 500'000}) {
      CAPTURE(feeders);
      CAPTURE(batches);
      const PacedJob job(batches, feeders);
      CHECK(job.late_batches == 0);
      CHECK(job.reports < 400 * feeders);
    }
  }
}

TEST_CASE("a thousand feeders send no more timed reports than a hundred") {
  CHECK(steady_pace(2).seconds() == 0.2);
  CHECK(100 / steady_pace(100).seconds() == doctest::Approx(500));
  CHECK(1000 / steady_pace(1000).seconds() == doctest::Approx(500));
}

TEST_CASE_FIXTURE(FakeCluster, "leases and answers carry the pace that the job's progress needs") {
  start_job();
  FakePeer& large = join_worker();
  large.answer<pb::Prepared>();
  pb::Prepared trainer;
  trainer.set_most_runs(2);
  large.answer(trainer);
  const pb::Lease lease = take_task();
  CHECK(lease.pace().batches() == 2);
  for (uint32_t batch = 0; batch < 14; ++batch) report(lease, batch);
  CHECK(report(lease, 14).batches() == 1);
  CHECK_FALSE(report(lease, 15).has_batches());
}

}  // namespace troupe::test
