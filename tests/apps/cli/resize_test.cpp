#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "going from 2 to 4 to 3 shards changes no count and no sync digest") {
  for (const std::string mode : {"sync", "async"}) {
    // The faster modes need more passes to outlast the moves.
    const uint32_t passes = mode == "sync" ? 24 : 100;
    const std::string job = fmt::format("--passes {} --json --mode {}", passes, mode);
    output(R"(
      rm -rf state
      master 2 --state state
      for rank in 0 1 2 3; do shard $rank; done
      worker one; worker two
      await has_nodes 7
      start job troupe train $JOB $MASTER --output m )" +
           job + R"(
      trains_on; troupe resize $MASTER --shards 4 --json > grown
      trains_on; troupe resize $MASTER --shards 3
      status > shrunk
      kill -9 $shard3
      trains_on; kill -9 $master; wait $master || true
      master 2 --state state
      wait $job
      status > restarted)");
    CHECK(read_json("grown")["shards_before"] == 2);
    CHECK(read_json("shrunk")["state"] == "running");
    CHECK(read_json("shrunk")["recoveries"] == 0);
    CHECK(read_json("shrunk")["nodes"][4]["state"] == "spare");
    CHECK(read_json("restarted")["shards"] == 3);
    CHECK(read_json("job.out")["restarts"] == 1);
    CHECK(counts("m") == rows.times(passes));
    if (mode == "sync")
      CHECK(read_json("job.out").at("model_digest") ==
            json("troupe train $JOB " + job).at("model_digest"));
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a resize that cannot work is refused, and harms nothing") {
  output(R"(
    cluster 1 1
    shard 1; logged master "is a spare"
    start stateless troupe resize $MASTER --shards 2; ends_with 1 stateless
    kill $master; wait $master
    master 1 --state state
    shard 2 --state elsewhere
    await has_nodes 5
    troupe train $JOB $MASTER
    for count in 3 4 17; do start to$count troupe resize $MASTER --shards $count; ends_with 1 to$count; done
    troupe resize $MASTER --shards 2
    troupe train $MASTER --continue --train train --output m)");
  CHECK(read("stateless.log") == Has{"start it with --state"});
  CHECK(read("to3.log") == Has{"elsewhere is another folder"});
  CHECK(read("to4.log") == Has{"lacks shard 3"});
  CHECK(read("to17.log") == Has{"lacks 14 shards"});
  CHECK(counts("m") == rows.times(2));
}

}  // namespace troupe::test
