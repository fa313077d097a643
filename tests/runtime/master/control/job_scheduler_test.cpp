#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(FakeCluster, "a queued job starts when the job before it has finished") {
  const auto& first = start_job();
  const auto& second = start_job("seed: 7");
  CHECK(status().job_number() == 1);
  CHECK(status().queued_jobs() == 1);
  finish_job();
  CHECK(first.reply.value().records_trained() == 20);
  CHECK_FALSE(second.reply);
  CHECK(worker->last<pb::Prepare>().job().seed() == 7);
}

TEST_CASE_FIXTURE(FakeCluster, "cancelling a queued job leaves the running one alone") {
  const auto& first = start_job();
  const auto& second = start_job("seed: 7");
  pb::Cancel request;
  request.set_job_number(2);
  CHECK(master->jobs().cancel(request).had_job());
  settle();
  CHECK(second.reply.value().failure() == "the job was cancelled");
  CHECK_FALSE(first.reply);
  CHECK(worker->got<pb::EndJob>().empty());
}

TEST_CASE_FIXTURE(FakeCluster,
                  "a cancelled job's checkpoints are dropped before its client hears") {
  const auto& summary = start_job();
  CHECK(committed_record().checkpoints_size() == 1);
  master->jobs().cancel({});
  CHECK_FALSE(summary.reply);
  io.run_disk();
  CHECK(summary.reply.value().failure() == "the job was cancelled");
  CHECK(committed_record().checkpoints_size() == 0);
  CHECK(shard0->last<pb::Prune>().kept_size() == 0);
}

TEST_CASE_FIXTURE(FakeCluster, "a job can be cancelled while it claims its output folder") {
  const auto& summary = submit(R"(output: "out")");
  CHECK(status().state() == pb::ClusterStatus::RUNNING);
  CHECK(master->jobs().cancel({}).had_job());
  settle();
  CHECK(summary.reply.value().failure() == "the job was cancelled");
  CHECK(disk.lock("out") != nullptr);
}

TEST_CASE_FIXTURE(StatelessCluster,
                  "a stop during a job's claim answers its client before exiting") {
  const auto& summary = submit(R"(output: "out")");
  std::string heard;
  master->stop([&] { heard = summary.reply.value_or(pb::Summary()).failure(); });
  settle();
  CHECK(heard == "the cluster was stopped");
  CHECK(io.has_exited);
}

TEST_CASE_FIXTURE(FakeCluster, "a job whose output folder is taken leaves the last job's tables") {
  start_job();
  finish_job();
  const auto other_job = disk.lock("out");
  const auto& summary = start_job(R"(output: "out")");
  CHECK(summary.reply.value().failure() == Has{"another job is writing here"});
  CHECK(committed_record().state() == pb::JobRecord::FINISHED);
}

TEST_CASE_FIXTURE(FakeCluster,
                  "a result that nobody followed is given only while its model is there") {
  start_job(R"(output: "out")");
  lose(*client);
  finish_job();
  SUBCASE("the model is there") {
    CHECK(start_job(R"(output: "out")").reply.value().records_trained() == 20);
  }
  SUBCASE("the model is gone") {
    disk.remove("out/__model__");
    CHECK_FALSE(start_job(R"(output: "out")").reply);
    CHECK(status().job_number() == 2);
  }
}

TEST_CASE_FIXTURE(FakeCluster, "a job does not overtake one whose earlier model is being checked") {
  start_job(R"(output: "out")");
  lose(*client);
  finish_job();
  disk.remove("out/__model__");
  submit(R"(output: "out")");
  submit("seed: 2");
  settle();
  CHECK(worker->last<pb::Prepare>().job().output() == "out");
}

TEST_CASE_FIXTURE(FakeCluster, "a job that fails while the cluster stops gives its own failure") {
  const auto other_job = disk.lock("out");
  const auto& summary = submit(R"(output: "out")");
  master->stop([] {});
  settle();
  CHECK(summary.reply.value().failure() == Has{"another job is writing here"});
}

TEST_CASE_FIXTURE(FakeCluster, "the status keeps the last jobs' results and counts them all") {
  const auto other_job = disk.lock("taken");
  for (int i = 0; i < 12; ++i) start_job(R"(output: "taken")");
  start_job();
  CHECK(status().has_checkpoint());
  master->jobs().cancel({});
  CHECK_FALSE(status().has_checkpoint());
  settle();
  start_job(R"(output: "out")");
  io.advance(std::chrono::seconds(3));
  finish_job();
  io.advance(std::chrono::seconds(2));

  const pb::ClusterStatus now = status();
  CHECK(std::tuple(now.jobs_finished(), now.jobs_failed(), now.jobs_cancelled()) ==
        std::tuple(1, 12, 1));
  REQUIRE(now.recent_jobs_size() == 10);
  CHECK(now.recent_jobs(0).number() == 14);
  CHECK(now.recent_jobs(0).output() == "out");
  CHECK(now.recent_jobs(0).seconds() == 3);
  CHECK(now.recent_jobs(0).seconds_ago() == 2);
  CHECK(now.recent_jobs(1).outcome() == pb::EndedJob::CANCELLED);
  CHECK(now.recent_jobs(2).summary().failure() == Has{"choose another --output"});
}

TEST_CASE_FIXTURE(StatelessCluster, "a job that failed with its shard is not said to wait for it") {
  start_job();
  lose(*shard1);
  CHECK(status().state() == pb::ClusterStatus::WAITING);
  CHECK(status().job().doing().starts_with("job 1 failed: shard 1 at"));
  CHECK(status().job().doing().ends_with("; the next job needs shard 1"));
}

TEST_CASE_FIXTURE(StatelessCluster, "the status gives the nodes' reasons only during a stall") {
  start_job();
  const pb::Lease lease = take_task();
  const auto reasons = [&] {
    std::string all;
    const pb::ClusterStatus now = status();
    for (const auto& node : now.nodes()) all += node.doing();
    return all;
  };
  io.advance(std::chrono::seconds(10));
  pb::Doing doing;
  doing.set_what("reading slowly");
  worker->answer(doing);
  CHECK(reasons() == "reading slowly");
  report(lease, 0);
  CHECK(reasons().empty());
}

}  // namespace troupe::test
