#include "runtime/feeder/report_merger.hpp"

#include "tests/fixtures/checks.hpp"

namespace troupe::test {
namespace {

using namespace std::chrono_literals;

/// A feeder that has worked for a long time, and has just leased task 0 at a pace of one second.
struct Merging {
  explicit Merging(const pb::Job& job = {}) : merger(job) {
    pace.set_seconds(1);
    lease(9);
    add(9, 0);
    end(9, 1);
    REQUIRE(sent() == "9:0-1 ");
    now += 1h;
    lease(0);
  }

  void lease(uint32_t task, const std::vector<uint32_t>& done = {}) {
    pb::Lease lease;
    *lease.mutable_stage() = stage;
    lease.set_task(task);
    lease.mutable_done()->Add(done.begin(), done.end());
    *lease.mutable_pace() = pace;
    merger.begin(lease);
  }
  void end(uint32_t task, uint32_t batches) {
    pb::TaskRead read;
    *read.mutable_lease()->mutable_stage() = stage;
    read.mutable_lease()->set_task(task);
    read.set_batches(batches);
    merger.end(read);
  }
  /// Reports a batch of 20 records and 100 bytes.
  void add(uint32_t task, uint32_t batch, pb::Tally tally = {}) {
    pb::Report report;
    report.set_stage(stage.number());
    report.set_task(task);
    report.set_bytes(100);
    tally.set_batch(batch);
    tally.set_records(20);
    *report.add_tallies() = std::move(tally);
    merger.add(report, now);
  }
  /// Takes the report that is due, if any, and lists its batches as TASK:BEGIN-END.
  std::string sent(bool is_answered = true) {
    const std::optional<pb::Finished> finished = merger.take(now);
    if (!finished) return "";
    if (is_answered) merger.answered(pace);
    last = *finished;
    std::string text;
    for (const pb::Finished::Batches& of : last.tasks()) {
      for (int i = 0; i < of.done_size(); i += 2)
        text += fmt::format("{}:{}-{} ", of.task(), of.done(i), of.done(i + 1));
    }
    return text;
  }

  static pb::Stage training() {
    pb::Stage stage;
    stage.set_kind(pb::Stage::TRAIN);
    return stage;
  }

  ReportMerger merger;
  pb::Stage stage = training();
  pb::Pace pace;
  Time now;
  pb::Finished last;
};

pb::Job sync_job_with_steps_of_three() {
  pb::Job job;
  job.set_mode("sync");
  job.set_sync_batches(3);
  return job;
}

}  // namespace

TEST_CASE_FIXTURE(Merging, "the reports of all tasks go to the master as one when the time is up") {
  lease(1);
  CHECK_FALSE(merger.deadline());
  for (const uint32_t batch : {0U, 3U, 1U}) add(0, batch);
  now += 999ms;
  add(1, 0);
  CHECK(sent() == "");
  CHECK(merger.deadline() == now + 1ms);
  now += 1ms;
  CHECK(sent() == "0:0-2 0:3-4 1:0-1 ");
  CHECK(last.sums().records() == 80);
  CHECK(last.report().bytes() == 400);
  CHECK(last.parcels() == 4);
  CHECK_FALSE(merger.deadline());
}

TEST_CASE_FIXTURE(Merging, "a task's last report waits for neither the timer nor an answer") {
  add(0, 0);
  now += 1s;
  CHECK(sent(false) == "0:0-1 ");
  SUBCASE("reading ends first") {
    end(0, 2);
    CHECK(sent() == "");
    add(0, 1);
  }
  SUBCASE("training ends first") {
    add(0, 1);
    CHECK(sent() == "");
    end(0, 2);
  }
  CHECK(sent() == "0:1-2 ");
}

TEST_CASE_FIXTURE(Merging, "a master that is slow to answer gets fewer reports") {
  add(0, 0);
  now += 1s;
  CHECK(sent(false) == "0:0-1 ");
  for (const uint32_t batch : {1U, 2U}) {
    add(0, batch);
    now += 5s;
    CHECK(sent() == "");
  }
  merger.answered(pace);
  CHECK(sent() == "0:1-3 ");
}

TEST_CASE_FIXTURE(Merging, "a report goes early when it has the batches or bytes of the pace") {
  SUBCASE("batches") { pace.set_batches(2); }
  SUBCASE("bytes") { pace.set_bytes(150); }
  lease(1);
  add(1, 0);
  CHECK(sent() == "");
  add(1, 1);
  CHECK(sent() == "1:0-2 ");
}

TEST_CASE_FIXTURE(Merging, "a new feeder reports sooner than its pace asks") {
  merger = ReportMerger(pb::Job());
  lease(0);
  add(0, 0);
  CHECK(merger.deadline() == now + 2ms);
}

TEST_CASE_FIXTURE(Merging, "a batch is merged once and only into its own stage") {
  lease(1, {0, 2});
  for (const uint32_t batch : {1U, 2U, 2U}) add(1, batch);
  stage.set_number(7);
  add(1, 3);
  now += 1s;
  CHECK(sent() == "1:2-3 ");
  CHECK(last.sums().records() == 20);
}

TEST_CASE_FIXTURE(Merging, "a merged report keeps the bad rows, fetched values and staleness") {
  pb::Tally tally;
  tally.add_bad_rows()->set_text("bad");
  tally.set_fetched("loss 1");
  tally.set_only_label(1);
  for (const uint32_t batch : {0U, 1U}) {
    tally.set_staleness(5 - batch);
    add(0, batch, tally);
  }
  tally.mutable_bad_rows(0)->set_text(std::string(ReportMerger::kMaxTextBytes, 'x'));
  CHECK(sent() == "");
  add(0, 2, tally);
  REQUIRE(sent() == "0:0-3 ");
  CHECK(last.bad_rows_size() == 3);
  CHECK(last.fetched().at(1).ShortDebugString() == R"(task: 0 batch: 1 text: "loss 1")");
  CHECK(last.staleness().ShortDebugString() == "batches: 3 sum: 13 highest: 5");
  CHECK(last.unmixed().at(0).ShortDebugString() == "label: 1 records: 60");
}

TEST_CASE("in sync mode the master is told only of whole steps") {
  Merging sync(sync_job_with_steps_of_three());
  for (const uint32_t batch : {2U, 0U}) sync.add(0, batch);
  sync.now += 1s;
  CHECK(sync.sent() == "");
  for (const uint32_t batch : {1U, 3U}) sync.add(0, batch);
  CHECK(sync.sent() == "0:0-3 ");
  sync.end(0, 4);
  CHECK(sync.sent() == "0:3-4 ");
}

}  // namespace troupe::test
