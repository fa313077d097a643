#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(FakeCluster,
                  "a lost worker's task goes to another without its finished batches") {
  start_job();
  const pb::Lease lost = take_task();
  report(lost, 0);
  take_task();
  const FakePeer& other = join_worker();
  settle();
  const auto& first = ask_for_task(other);
  const auto& second = ask_for_task(other);
  CHECK_FALSE(first.has_value());

  lose(*worker);
  const pb::Lease again = first.value().task() == lost.task() ? *first : second.value();
  REQUIRE(again.done_size() == 2);
  CHECK(again.done(1) == 1);
  CHECK(other.last<pb::Feeders>().nodes_size() == 1);
  CHECK(status().recoveries() == 0);
}

TEST_CASE_FIXTURE(FakeCluster, "a late report from a feeder that was restarted is not counted") {
  start_job();
  const pb::Lease old = take_task();
  pb::LeaseRequest request;
  request.set_epoch(epoch());
  request.set_feeder(1);
  std::optional<pb::Lease> again;
  master->lease(worker->id(), request,
                [&](std::optional<pb::Lease> lease) { again = std::move(lease); });
  REQUIRE(again.value().task() == old.task());
  report(old, 0);
  CHECK(status().job().records_trained() == 0);

  pb::Finished finished = finished_batch(*again, 0);
  finished.set_epoch(epoch());
  finished.set_feeder(1);
  master->finished(worker->id(), finished);
  CHECK(status().job().records_trained() == 10);
}

TEST_CASE_FIXTURE(FakeCluster, "a worker that refuses a job before it has begun fails the job") {
  const auto& summary = submit();
  io.run_disk();
  worker->refuse<pb::Prepared>({"no pipes here"});
  settle();
  CHECK(summary.reply.value().failure() == Has{"no pipes here\n  from "});
  CHECK(shard0->got<pb::Prepare>().empty());
}

TEST_CASE_FIXTURE(FakeCluster, "a late worker that refuses is left out and asked again later") {
  const auto& summary = start_job();
  FakePeer& late = join_worker();
  late.refuse<pb::Prepared>({"no pipes here"});
  settle();
  CHECK_FALSE(summary.reply);
  CHECK(status().nodes().rbegin()->state() == "left out");
  const auto& lease = ask_for_task(late);
  CHECK_FALSE(lease.has_value());

  io.advance(std::chrono::seconds(5));
  settle();
  CHECK(status().nodes().rbegin()->state() == "working");
  CHECK(lease.has_value());
}

TEST_CASE_FIXTURE(FakeCluster, "a feeder that is restarting is asked again and fails no job") {
  const auto& summary = submit();
  io.run_disk();
  worker->refuse<pb::Prepared>({"it has ended", ErrorCode::kRoleIsDown});
  io.advance(std::chrono::seconds(1));
  CHECK(worker->got<pb::Prepare>().size() == 2);
  settle();
  CHECK_FALSE(summary.reply);
}

}  // namespace troupe::test
