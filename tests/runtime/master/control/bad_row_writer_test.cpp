#include "tests/runtime/master/control/fake_cluster.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(FakeCluster, "a checkpoint never counts a bad row that could not be written") {
  const auto& summary = start_job(R"(output: "out" max_bad_rows: 9)");
  const pb::Lease lease = take_task();
  // This puts one write that fails, and no other, before the checkpoint's commit.
  io.offload([&] { disk.changes_left = 0; }, [] {}, {});
  report(lease, 0, "one");
  io.offload([&] { disk.changes_left = SIZE_MAX; }, [] {}, {});
  ask_for_checkpoint();
  shard0->answer<pb::TableFiles>();
  shard1->answer<pb::TableFiles>();
  settle();
  CHECK(summary.reply.value().failure() == "the disk is full");
  CHECK(committed_progress().bad_row_bytes() == 0);
}

TEST_CASE_FIXTURE(FakeCluster, "a recovery cuts the file of bad rows back to the checkpoint") {
  start_job(R"(output: "out" max_bad_rows: 9)");
  const pb::Lease lease = take_task();
  report(lease, 0, "one");
  ask_for_checkpoint();
  settle();
  report(lease, 1, "two");
  lose(*shard1);
  join_shard(1);
  settle();
  report(take_task(), 1, "two");
  settle();
  CHECK(disk.files["out/_bad_rows.txt"] == "# bad\none\n# bad\ntwo\n");
}

TEST_CASE_FIXTURE(FakeCluster, "no task is leased while many bad rows wait for the disk") {
  start_job("max_bad_rows: 9");
  report(take_task(), 0, std::string(BadRowWriter::kPauseBytes, 'x'));
  const auto& lease = ask_for_task(*worker);
  CHECK_FALSE(lease.has_value());
  io.run_disk();
  CHECK(lease.has_value());
}

}  // namespace troupe::test
