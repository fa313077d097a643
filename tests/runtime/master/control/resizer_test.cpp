#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(FakeCluster, "a resize takes a checkpoint and resumes from it on more shards") {
  start_job();
  report(take_task(), 0);
  const FakePeer& spare = join_shard(2);
  Awaited<pb::Resized> resized;
  master->jobs().resize(3, resized.responder());
  settle();
  CHECK(resized.reply.value().before() == 2);
  CHECK(spare.last<pb::Prepare>().shards_size() == 3);
  CHECK(spare.last<pb::Prepare>().resumes());
  CHECK(status().job().records_trained() == 10);
  CHECK(status().recoveries() == 0);
}

TEST_CASE_FIXTURE(FakeCluster, "a shard that a resize makes a spare drops its tables") {
  start_job();
  Awaited<pb::Resized> resized;
  master->jobs().resize(1, resized.responder());
  settle();
  CHECK(shard0->got<pb::DropTables>().empty());
  CHECK(shard1->got<pb::DropTables>().size() == 1);
}

TEST_CASE_FIXTURE(FakeCluster, "a resize changes nothing if a shard has another state folder") {
  start_job();
  const uint64_t before = epoch();
  Awaited<pb::Resized> resized;
  master->jobs().resize(1, resized.responder());
  io.run_disk();
  CHECK(disk.list("state").size() == 1);
  shard1->refuse<pb::Ready>({"another folder"});
  settle();
  CHECK(resized.refusal == Has{"another folder\n  from shard 1"});
  CHECK(epoch() == before);
  CHECK(disk.list("state").empty());
}

TEST_CASE_FIXTURE(FakeCluster, "a resize is refused if the shards leave while it waits") {
  Awaited<pb::Resized> resized;
  master->jobs().resize(1, resized.responder());
  lose(*shard0);
  lose(*shard1);
  settle();
  CHECK(resized.refusal == Has{"the cluster lacks shard 0, shard 1"});
}

TEST_CASE_FIXTURE(FakeCluster, "a second resize is refused while the first is under way") {
  Awaited<pb::Resized> first;
  Awaited<pb::Resized> second;
  master->jobs().resize(1, first.responder());
  master->jobs().resize(1, second.responder());
  settle();
  CHECK(first.reply.has_value());
  CHECK(second.refusal == Has{"being resized already"});
}

TEST_CASE_FIXTURE(StatelessCluster, "a master that keeps no state refuses to resize") {
  Awaited<pb::Resized> resized;
  master->jobs().resize(1, resized.responder());
  CHECK(resized.refusal == Has{"start it with --state"});
}

}  // namespace troupe::test
