// These tests run nodes as real processes, which join, leave, and run one job after another.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(ClusterWorkspace, "nodes start in any order and say what they wait for") {
  output(R"(
    worker early; shard 1
    start job troupe train $JOB $MASTER --output m --json
    for name in early shard1; do logged $name "waiting for the master at $HOST:7000"; done
    logged job "for the master at $HOST:7000"
    master 2
    logged job "waiting for shard 0"
    status > waiting.json
    shard 0
    ends_with 0 job
    status > idle.json
    troupe stop $MASTER
    for name in master shard0 shard1 early; do ends_with 0 $name; done
    echo $shard1 > pid)");
  CHECK(read_json("waiting.json")["doing"] == "waiting for shard 0");
  CHECK(read_json("job.out")["records_trained"] == 4000);
  CHECK(counts("m") == rows.times(1));

  const Json status = read_json("idle.json");
  CHECK(status["state"] == "idle");
  CHECK(status["records_trained"] == 4000);
  REQUIRE(status["nodes"].size() == 4);
  CHECK(status["nodes"][2]["roles"] == Json::array({"shard"}));
  CHECK(status["nodes"][2]["pid"] == read_json("pid"));
  CHECK(status["nodes"][2]["address"].get<std::string>() + '\n' == read("shard1.out"));
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "a duplicate shard and another cluster's node are refused by name") {
  output(R"(
    cluster 1 1
    start twin troupe node --role shard --rank 0 $MASTER
    worker outsider --cluster other
    for name in twin outsider; do ends_with 1 $name; done
    logged twin "(pid $shard0 on"
    logged master "refused shard 0 at $(cat twin.out) (pid $twin on"
    logged master "refused feeder,trainer at $(cat outsider.out) (pid"
    has_nodes 3
    troupe train $JOB $MASTER)");
  CHECK(read("twin.log") == Has{"is running already"});
  CHECK(read("outsider.log") == Has{R"(belongs to cluster "other")"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a busy port and an unwritable folder fail at the start") {
  output(R"(
    cluster 1 0
    start second troupe node --role master --listen $HOST:7000
    start launched troupe launch --listen $HOST:7000 $JOB
    start job troupe train $JOB $MASTER --output train/m
    for name in second launched job; do ends_with 1 $name; done)");
  CHECK(read("second.log") == Has{":7000: Address already in use"});
  CHECK(read("launched.log") == Has{":7000: Address already in use"});
  CHECK(read("job.log") == Has{"is not writable"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "workers join, leave, die and freeze, and counts stay exact") {
  for (const std::string mode : {"async", "sync", "geo", "async --push-every 3"}) {
    // The faster modes need more passes to outlast the faults.
    const uint32_t passes = mode == "sync" ? 12 : 60;
    const std::string job = fmt::format("--passes {} --json --mode {}", passes, mode);
    output(R"(
      master 2 --peer-timeout 2; shard 0; shard 1; worker a
      start job troupe train $JOB $MASTER --output m )" +
           job + R"(
      trains_on; worker b; worker c; await has_nodes 6
      trains_on; kill -TERM $a; ends_with 0 a
      trains_on; kill -KILL $b
      worker d; await has_nodes 5
      trains_on; kill -STOP $c; logged master "(pid $c on $(uname -n)) has left"; kill -CONT $c
      await has_nodes 5
      ends_with 0 job)");
    CHECK(read_json("job.out")["records_trained"] == 4000 * passes);
    CHECK(counts("m") == rows.times(passes));
    if (mode != "sync") continue;
    CHECK(read_json("job.out").at("model_digest") == digest("$JOB --passes 12 --mode sync"));
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "a lost shard fails the job by name, and can take its place back") {
  output(R"(
    cluster 2 1
    start job troupe train $JOB $MASTER --passes 100000
    trains_on; kill -KILL $shard1
    ends_with 1 job
    shard 1
    troupe train $JOB $MASTER --output m)");
  CHECK(read("job.log") == Has{"troupe: shard 1 at"});
  CHECK(counts("m") == rows.times(1));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a job and its nodes ride out a restart of the master") {
  output(R"(
    cluster 2 2
    start job troupe train $JOB $MASTER --passes 60 --output m
    trains_on; kill -KILL $master; ends_with 137 master
    master 2
    ends_with 0 job)");
  CHECK(read("job.log") == Has{"lost the master"});
  CHECK(counts("m") == rows.times(60));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "Ctrl-C detaches, and the same command attaches again") {
  output(R"(
    cluster 1 0
    start first troupe train $JOB $MASTER --json
    logged first "waiting for a feeder, a trainer"
    kill -INT $first; ends_with 130 first
    start second troupe train $JOB $MASTER --json
    logged second "waiting for a feeder, a trainer"
    kill -INT $second; ends_with 130 second
    worker w; logged master "job 1 finished"
    troupe train $JOB $MASTER --json > result.json 2> result.log
    (($(grep -c " starts, " master.log) == 1))
    troupe train $JOB $MASTER
    (($(grep -c " starts, " master.log) == 2)))");
  CHECK(read("first.log") == Has{"detached, and the job goes on"});
  CHECK(read_json("result.json")["records_trained"] == 4000);
  CHECK(read("result.log") == Has{"nothing is trained now"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a detached job stands only for what it really was") {
  output(R"(
    cluster 1 0; mkdir day; cp train day/a
    detach() {
      start job troupe train $MODEL $MASTER --train day --output m
      logged job "waiting for a feeder"; kill -INT $job; ends_with 130 job
    }
    detach; cp train day/b; detach
    logged job "job 1 goes on with the files that it started with"
    worker w; logged master "job 1 finished"; kill $w; ends_with 0 w
    rm day/b; rm -r m; detach
    logged job "so this is a new job"
    worker w; logged master "job 2 finished")");
  CHECK(counts("m") == rows.times(1));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "cancel ends the running job, and the next one starts") {
  output(R"(
    cluster 2 2
    start long troupe train $JOB $MASTER --passes 100000
    trains_on
    start next troupe train $JOB $MASTER --output m
    logged next "waiting for 1 earlier job"
    start third troupe train $JOB $MASTER --seed 3
    logged third "waiting for 2 earlier jobs"; kill -INT $third; ends_with 130 third
    logged third "--job 3 ends it"; troupe cancel $MASTER --job 3
    status_has '"queued_jobs":1,'; status_has '"job":1,'
    troupe cancel $MASTER
    ends_with 1 long; ends_with 0 next
    troupe cancel $MASTER --json > again.json)");
  CHECK(read("long.log") == Has{"the job was cancelled"});
  CHECK(read_json("again.json")["cancelled"] == false);
  CHECK(counts("m") == rows.times(1));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a job goes on from the tables that the last one left") {
  output(R"(
    cluster 3 2
    start none troupe train --continue --train test $MASTER; ends_with 1 none
    troupe train $JOB $MASTER --mode sync --optimizer adam
    start other troupe train --continue --train test $MASTER --optimizer sgd; ends_with 1 other
    troupe train --continue --train test $MASTER --mode sync --json > continued.json
    troupe train $JOB --mode sync --optimizer adam --output first)");
  CHECK(read("none.log") == Has{"no finished job's tables"});
  CHECK(read("other.log") == Has{"the last job had a different optimizer"});
  CHECK(read_json("continued.json").at("model_digest") ==
        digest("--init-from first --train test --mode sync"));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "files that workers bring are trained once, and waited for") {
  output(R"(
    split -n l/2 train half-
    cluster 1 1
    worker a --train half-aa --test test; worker also_a --train ../${PWD##*/}//./half-aa; worker b --train half-ab
    start job troupe train $MODEL $MASTER --workers 4 --passes 60 --output m --json
    trains_on; kill -KILL $b
    await status_has "waiting for a worker that brings $PWD/half-ab"
    worker b --train half-ab
    ends_with 0 job)");
  CHECK(read_json("job.out")["test"]["records"] == 500);
  CHECK(counts("m") == rows.times(60));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "roles combine freely, and a node is reached where it says") {
  output(R"(
    start master troupe node --role master,shard --shards 2 --listen $HOST:7000
    start mixed troupe node --role shard,trainer --rank 1 $MASTER --listen $HOST:7001
    start feeder troupe node --role feeder $MASTER --advertise localhost:0
    troupe train $JOB $MASTER --output m
    status_has '"address":"localhost:'
    kill $mixed; ends_with 0 mixed
    shard 1 --advertise $HOST:7002
    start trainer troupe node --role trainer $MASTER
    start job troupe train $JOB $MASTER; ends_with 1 job)");
  CHECK(counts("m") == rows.times(1));
  CHECK(read("job.log") == Has{":7002 (pid"});
  CHECK(read("job.log") == Has{"--advertise"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a bad row on a worker names the file, the line and the node") {
  write("bad", rows.text + "oops\n");
  CHECK(error("troupe launch $MODEL --train bad") == Has{"/bad:4001: "});
  CHECK(error("troupe launch $MODEL --train bad") == Has{"from feeder,trainer at"});
  CHECK(log_of("troupe launch $MODEL --train bad --max-bad-rows 1") == Has{"bad rows skipped: 1"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a node's flags must fit its roles") {
  CHECK(error("troupe node --role shard", 2) == Has{"--master HOST:PORT"});
  CHECK(error("troupe node --role cook", 2) == Has{R"(no role "cook")"});
  CHECK(error("troupe node --role trainer $MASTER --train train", 2) == Has{"is for a feeder"});
  CHECK(error("troupe node --role master --listen 7000", 2) == Has{"write HOST:PORT"});
  CHECK(error("troupe status $MASTER --wait 1") == Has{"cannot reach the master"});
}

}  // namespace troupe::test
