#include "runtime/master/job/running_job.hpp"

#include "runtime/job/plan.hpp"
#include "runtime/job/stages/stages.hpp"
#include "runtime/master/job/calibration.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/samples.hpp"
#include "tests/runtime/master/job/finished_batch.hpp"

namespace troupe::test {
namespace {

using namespace std::chrono_literals;

constexpr NodeId kNode{1};

struct TwoFiles : FakeHost {
  pb::Plan plan(const std::string& more = "") {
    disk.files = {{"data/a", libsvm_rows(10)}, {"data/b", libsvm_rows(10)}};
    return make_plan(host, job(R"(model: "lr" train: "data" input { format: "libsvm" } )" + more));
  }
};

}  // namespace

TEST_CASE("a task is finished once it is read and all its batches are reported in any order") {
  TaskQueue queue({TaskId{1}, TaskId{0}});
  CHECK(queue.lease(kNode) == TaskId{1});
  CHECK(queue.lease(kNode) == TaskId{0});
  CHECK_FALSE(queue.lease(kNode));
  CHECK(queue.finish_reading(TaskId{0}, 0));
  queue.finish_batches(TaskId{1}, std::array{1U, 3U, 5U, 6U});
  CHECK(queue.finish_reading(TaskId{1}, 6));
  CHECK_THROWS_AS(queue.finish_batches(TaskId{1}, std::array{0U, 2U}), Error);
  queue.finish_batches(TaskId{1}, std::array{0U, 1U, 4U, 5U});
  CHECK_FALSE(queue.is_finished());
  queue.finish_batches(TaskId{1}, std::array{3U, 4U});
  CHECK(queue.is_finished());
}

TEST_CASE_FIXTURE(TwoFiles, "a job's stages come in order") {
  const pb::Plan full = plan(R"(passes: 2 test: "data/a" output: "out" save_every_pass: true)");
  std::string stages;
  for (std::optional stage = first_stage(full, true); stage; stage = next_stage(full, *stage, 0)) {
    stages += stage_name(*stage) + stage->folder() + "|";
  }
  CHECK(stages == "scan|pass 1|saveout/pass-1|pass 2|saveout/pass-2|test|saveout|");
}

TEST_CASE_FIXTURE(TwoFiles, "a report is not counted twice, or from another node or stage") {
  RunningJob run(plan(), clock);
  run.begin_stage();
  pb::Lease lease = run.stage_run().lease(kNode).value();
  run.report(kNode, finished_batch(lease, 0));
  run.report(kNode, finished_batch(lease, 0));
  run.report(NodeId{2}, finished_batch(lease, 1));
  lease.mutable_stage()->set_number(9);
  run.report(kNode, finished_batch(lease, 2));
  CHECK(run.status().scores().records() == 10);
}

TEST_CASE_FIXTURE(TwoFiles, "the status gives speed and time left and what holds the job back") {
  RunningJob run(plan("passes: 2"), clock);
  run.begin_stage();
  const pb::Lease lease = run.stage_run().lease(kNode).value();
  pb::Finished finished = finished_batch(lease, 0);
  finished.mutable_report()->set_bytes(static_cast<double>(lease.input().file_bytes()));
  finished.mutable_report()->set_busy_seconds(1.9);
  clock.advance(2s);
  run.report(kNode, finished);
  CHECK(run.status().records_per_second() == 5);
  CHECK(run.status().fraction_done() == 0.25);
  CHECK(run.status().seconds_left() == 6);
  CHECK(run.status().bottleneck() == pb::TRAINER);
  finished = finished_batch(lease, 1);
  finished.mutable_report()->set_busy_seconds(0.1);
  finished.mutable_report()->set_shard_seconds(1.1);
  run.report(kNode, finished);
  CHECK(run.status().bottleneck() == pb::SHARD);

  CHECK(run.status().doing() == "pass 1");
  CHECK_FALSE(run.status().stalled());

  clock.advance(60s);
  CHECK(run.status().stalled());
  CHECK(run.status().seconds_without_progress() == 60);
  CHECK(run.status().bottleneck() == pb::FEEDER);
  CHECK(run.silence() == 60s);
  CHECK(run.status().doing() == Has{lease.input().path()});
}

TEST_CASE_FIXTURE(TwoFiles, "progress and time left cover every stage of the job") {
  const pb::Plan full = plan(R"(passes: 200 valid: "data/a" test: "data/b")");
  Forecast forecast(full, first_stage(full, false));
  // A pass reads two files in 8 s, a validation or a test reads one in 2 s, and a save takes 1 s.
  double left = 200 * (8 + 2 + 2 + 1);
  double files_read = 0;
  for (std::optional stage = first_stage(full, false); stage;
       stage = next_stage(full, *stage, stage->pass())) {
    const bool trains = stage->kind() == pb::Stage::TRAIN;
    const double seconds = trains ? 8 : stage->kind() == pb::Stage::EVALUATE ? 2 : 1;
    const double files = inputs_of(full, *stage).size();
    forecast.begin_stage(*stage, clock.now(), false);
    pb::Status status;
    forecast.describe(*stage, {0.5, seconds / 2, seconds}, status);
    CHECK(status.fraction_done() == doctest::Approx((files_read + files / 2) / 800));
    // Until each kind of stage has run, its time is a guess.
    CHECK(status.seconds_left() ==
          doctest::Approx(left - seconds / 2).epsilon(stage->pass() == 1 ? 0.3 : 1e-9));
    CHECK(status.may_stop_early() == (stage->pass() < 200));
    clock.advance(std::chrono::round<std::chrono::seconds>(Seconds(seconds)));
    left -= seconds;
    files_read += files;
  }
  CHECK(left == 0);
}

TEST_CASE("calibration bins hold equal shares of the records in order of their predictions") {
  pb::Tally tally;
  // Of the 100 records with the prediction n / 10, 10 n are positive.
  for (int n = 9; n >= 0; --n) {
    for (int i = 0; i < 100; ++i) {
      (i < 10 * n ? tally.mutable_positive_scores() : tally.mutable_negative_scores())
          ->Add(static_cast<float>(n) / 10 + static_cast<float>(i) * 1e-5F);
    }
  }
  // The smaller capacity makes the histogram drop bits.
  for (const size_t capacity : {Metrics::kFine, size_t{400}}) {
    Metrics metrics(capacity);
    metrics.add(tally);
    const Calibration bins = calibration_of(metrics.save());
    REQUIRE(bins.size() == 10);
    for (int n = 0; n < 10; ++n) {
      CHECK(bins[n].records() == 100);
      CHECK(bins[n].positives() == 10 * n);
      CHECK(std::abs(bins[n].mean_prediction() - (n / 10.0 + 0.0005)) < 1e-4);
    }
  }
  CHECK(calibration_of(Metrics(10).save()).empty());
}

}  // namespace troupe::test
