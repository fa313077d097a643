#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(FakeCluster, "a checkpoint counts only what was reported before it began") {
  start_job();
  const pb::Lease lease = take_task();
  report(lease, 0);
  ask_for_checkpoint();
  report(lease, 1);
  settle();
  CHECK(committed_progress().metrics().records() == 10);
}

TEST_CASE_FIXTURE(FakeCluster, "a checkpoint is committed only when every shard has answered") {
  start_job();
  report(take_task(), 0);
  const auto& taken = ask_for_checkpoint();
  shard0->answer<pb::TableFiles>();
  io.run_disk();
  CHECK(committed_progress().metrics().records() == 0);

  const size_t prunes = shard0->got<pb::Prune>().size();
  shard1->answer<pb::TableFiles>();
  CHECK_FALSE(taken.has_value());
  CHECK(shard0->got<pb::Prune>().size() == prunes);
  io.run_disk();
  CHECK(committed_progress().metrics().records() == 10);
  CHECK(taken.value());
  CHECK(shard0->got<pb::Prune>().size() == prunes + 1);
}

TEST_CASE_FIXTURE(
    FakeCluster, "a sync checkpoint names the last counted step, and has one step for all shards") {
  start_job(R"(mode: "sync" push_every: 1 sync_batches: 2)");
  const pb::Lease lease = take_task();
  for (const uint32_t batch : {0U, 1U}) report(lease, batch);
  ask_for_checkpoint();
  CHECK(shard0->last<pb::Hold>().whole().index() == 1);
  for (const uint32_t batch : {2U, 3U}) report(lease, batch);

  pb::Held held;
  held.set_steps(1);
  shard0->answer(held);
  CHECK_FALSE(shard0->owes<pb::TableFiles>());
  held.set_steps(0);
  shard1->answer(held);
  CHECK(shard1->last<pb::Capture>().steps() == 1);
  settle();
  CHECK(committed_progress().metrics().records() == 20);
}

TEST_CASE_FIXTURE(FakeCluster, "the timer takes a checkpoint only if the job has made progress") {
  start_job("checkpoint_seconds: 5");
  io.advance(std::chrono::seconds(5));
  CHECK_FALSE(shard0->owes<pb::TableFiles>());
  report(take_task(), 0);
  io.advance(std::chrono::seconds(5));
  CHECK(shard0->owes<pb::TableFiles>());
}

TEST_CASE_FIXTURE(FakeCluster, "a shard that cannot write its part of a checkpoint fails the job") {
  const auto& summary = start_job();
  report(take_task(), 0);
  const auto& taken = ask_for_checkpoint();
  shard0->refuse<pb::TableFiles>({"no space left"});
  settle();
  CHECK(summary.reply.value().failure() == Has{"no space left\n  from shard 0"});
  CHECK_FALSE(taken.value());
  CHECK(committed_progress().metrics().records() == 0);
}

}  // namespace troupe::test
