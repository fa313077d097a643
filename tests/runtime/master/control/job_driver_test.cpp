#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(FakeCluster, "no node hears of an epoch before the ledger has committed it") {
  submit();
  join_worker();
  CHECK(worker->got<pb::Prepare>().empty());
  io.run_disk();
  CHECK(worker->last<pb::Prepare>().epoch() == epoch());
}

TEST_CASE_FIXTURE(FakeCluster, "a new job prepares its feeders and then its shards and trainers") {
  submit();
  io.run_disk();
  CHECK(worker->last<pb::Prepare>().role() == pb::FEEDER);
  CHECK(shard0->got<pb::Prepare>().empty());
  worker->answer<pb::Prepared>();
  shard0->answer<pb::Prepared>();
  CHECK(worker->last<pb::Prepare>().role() == pb::FEEDER);
  shard1->answer<pb::Prepared>();
  CHECK(worker->last<pb::Prepare>().role() == pb::TRAINER);
  CHECK(worker->last<pb::Prepare>().shards_size() == 2);
}

TEST_CASE_FIXTURE(FakeCluster, "the output folder is marked only while the shards prepare") {
  submit(R"(output: "out")");
  io.run_disk();
  worker->answer<pb::Prepared>();
  CHECK(shard0->got<pb::Prepare>().empty());
  io.run_disk();
  CHECK(shard0->owes<pb::Prepared>());
  CHECK(disk.list("out").size() == 1);
  settle();
  CHECK(disk.list("out").empty());
}

TEST_CASE_FIXTURE(FakeCluster, "the output folder is marked even if a shard is the only node") {
  restart_master(1);
  start_job(R"(output: "out")");
  restart_master(1);
  lose(*worker);
  io.run_disk();
  REQUIRE(shard0->owes<pb::Prepared>());
  CHECK(disk.list("out").size() == 1);
}

TEST_CASE_FIXTURE(FakeCluster, "shards that have loaded different starting models load again") {
  const auto load = [&](const std::string& first, const std::string& second) {
    io.run_disk();
    pb::Prepared prepared;
    prepared.set_starting_digest(first);
    shard0->answer(prepared);
    prepared.set_starting_digest(second);
    shard1->answer(prepared);
  };
  const auto& summary = submit(R"(output: "out")");
  io.run_disk();
  worker->answer<pb::Prepared>();
  load("old", "new");
  CHECK(worker->last<pb::Prepare>().role() == pb::FEEDER);
  SUBCASE("and the job starts once they agree") {
    load("new", "new");
    CHECK(worker->last<pb::Prepare>().role() == pb::TRAINER);
  }
  SUBCASE("and the job fails if they never agree") {
    for (int again = 0; again < 4; ++again) load("old", "new");
    settle();
    CHECK(summary.reply.value().failure() == Has{"different models there 5 times"});
  }
}

TEST_CASE_FIXTURE(FakeCluster, "a job goes back to its last checkpoint when a shard is lost") {
  start_job();
  const uint64_t first_epoch = epoch();
  const pb::Lease lease = take_task();
  report(lease, 0);
  ask_for_checkpoint();
  settle();
  report(lease, 1);

  lose(*shard1);
  CHECK(worker->got<pb::EndJob>().size() == 1);
  CHECK(status().job().doing() == "waiting for shard 1");
  const FakePeer& replacement = join_shard(1);
  settle();
  CHECK(replacement.last<pb::Prepare>().epoch() > first_epoch);
  CHECK(replacement.last<pb::Prepare>().resumes());
  CHECK(status().recoveries() == 1);
  CHECK(status().job().records_trained() == 10);
  const pb::Lease again = take_task();
  CHECK(again.task() == lease.task());
  REQUIRE(again.done_size() == 2);
  CHECK(again.done(1) == 1);
}

TEST_CASE_FIXTURE(FakeCluster, "a refusal from an epoch that has ended does not fail the job") {
  const auto& summary = start_job();
  report(take_task(), 0);
  ask_for_checkpoint();
  lose(*shard1);
  shard1->refuse<pb::TableFiles>({"the connection has ended"});
  join_shard(1);
  settle();
  CHECK_FALSE(summary.reply);
  CHECK(status().state() == pb::ClusterStatus::RUNNING);
}

TEST_CASE_FIXTURE(FakeCluster, "a job fails if its lost shard is not replaced in time") {
  const auto& summary = start_job("recovery_seconds: 10");
  lose(*shard1);
  io.advance(std::chrono::seconds(9));
  settle();
  CHECK_FALSE(summary.reply);
  io.advance(std::chrono::seconds(1));
  settle();
  CHECK(summary.reply.value().failure() == "it has waited 10 s for shard 1");
}

TEST_CASE_FIXTURE(StatelessCluster, "a master that keeps no state fails the job of a lost shard") {
  const auto& summary = start_job();
  lose(*shard1);
  settle();
  CHECK(summary.reply.value().failure() == Has{"with --state it would have gone on"});
}

TEST_CASE_FIXTURE(FakeCluster, "a master that starts again resumes its job from the checkpoint") {
  start_job(R"(output: "out")");
  report(take_task(), 0);
  ask_for_checkpoint();
  settle();
  restart_master();
  settle();
  CHECK(shard0->last<pb::Prepare>().resumes());
  CHECK(status().job().records_trained() == 10);
}

TEST_CASE_FIXTURE(StatelessCluster, "a failed save is removed once no shard is writing any more") {
  const auto& summary = start_job(R"(output: "out" partitions: 2 passes: 1)");
  read_all_tasks();
  shard0->answer<pb::PassClosed>();
  shard1->answer<pb::PassClosed>();
  shard0->refuse<pb::SavedPartition>({"the disk is full"});
  io.run_disk();
  CHECK_FALSE(summary.reply);

  disk.files["out/0001-0123456789abcdef.troupe-rows"] = "rows";
  settle();
  CHECK(summary.reply.value().failure() == Has{"the disk is full"});
  CHECK(disk.list("out").empty());
}

}  // namespace troupe::test
