#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A job with a cache, whose pipe command adds a line to the file `runs` each time it starts.
struct CachedJob : ClusterWorkspace {
  CachedJob() { write("convert.sh", "echo >> runs; cat\n"); }

  Json train(const std::string& flags = "") {
    return json(
        "rm -f runs; troupe train $JOB --threads 1 --set input.classes=0,1 --pipe 'bash "
        "convert.sh' --cache cache " +
        flags);
  }
  size_t runs() const { return read("runs").size(); }
};

}  // namespace

TEST_CASE_FIXTURE(CachedJob, "later passes and later jobs do not run the pipe command") {
  const Json first = train("--passes 3");
  CHECK(runs() == 1);
  CHECK(first["cache"] == Json{{"hits", 2}, {"misses", 1}});
  CHECK(train("--passes 3").at("model_digest") == first.at("model_digest"));
  CHECK(runs() == 0);
  CHECK(train("--passes 3 --batch-size 100 --seed 9 --output m")["cache"]["misses"] == 0);
  CHECK(counts("m") == rows.times(3));
  CHECK(train("--passes 3 --cache-size 50KiB").at("model_digest") == first.at("model_digest"));
  CHECK(runs() == 3);
}

TEST_CASE_FIXTURE(CachedJob, "the cache is not used for what has changed") {
  for (const std::string change :
       {"true", "touch -r train then; tac train > new; cat new > train; touch -r then train",
        "echo '# more' >> convert.sh", "sed -i s/words/terms/ feed"}) {
    INFO(change);
    output(change);
    CHECK(train()["cache"]["hits"] == 0);
    CHECK(train()["cache"]["misses"] == 0);
  }
  CHECK(train("--padding-id 7")["cache"]["hits"] == 0);
  CHECK(train("--pipe 'head -n 100'")["records_trained"] == 100);
  const std::string by_variable = " troupe train $JOB --cache cache --pipe 'head -n $ROWS'";
  CHECK(json("ROWS=50" + by_variable)["records_trained"] == 50);
  CHECK(json("ROWS=60" + by_variable)["records_trained"] == 60);
}

TEST_CASE_FIXTURE(CachedJob,
                  "a job that is killed or fails leaves no half entry, and holds its folder") {
  write("convert.sh",
        "head -c 30000; touch begun; until [ -e go ]; do sleep 0.05; done; cat; [ ! -e fail ]");
  CHECK(output(R"sh(
    start job troupe train $JOB --pipe 'bash convert.sh' --cache cache
    await test -e begun
    start second troupe train $JOB --cache cache; ends_with 1 second
    grep -c "in use by pid $job" second.log
    kill -KILL $job; ends_with 137 job
    touch go)sh") == "1\n");
  write("convert.sh", "if [ -e fail ]; then head -n 3000; exit 3; fi; cat");
  output("touch fail");
  CHECK(error("troupe train $JOB --set input.classes=0,1 --pipe 'bash convert.sh' --cache cache") ==
        Has{"status 3"});
  output("rm fail");
  CHECK(train("--output m")["cache"]["hits"] == 0);
  CHECK(counts("m") == rows.occurrences);
}

TEST_CASE_FIXTURE(CachedJob, "a temporary cache goes with its owner, even one that is killed") {
  output(R"sh(
    mkdir tmp; export TMPDIR=$PWD/tmp
    is_clean() { test -d tmp && test -z "$(ls -A tmp)"; }
    troupe train $JOB --cache temp
    is_clean
    start job troupe train $JOB --cache temp --pipe 'touch begun; sleep 1000'
    await test -e begun
    test -d tmp/*/troupe-cache
    kill -KILL $job
    await is_clean)sh");
}

TEST_CASE_FIXTURE(CachedJob, "a cluster's caches serve its feeders, and may die") {
  output(R"sh(
    split -n l/8 train part-
    master 1; shard 0; worker one --allow-pipe; worker two --allow-pipe
    for name in cache0 cache1; do start $name troupe node --role cache $MASTER --cache $name; done
    await has_nodes 6
    job() { troupe train $MODEL $MASTER --train part-* --pipe 'bash convert.sh' --cache cluster --json "$@"; }
    job --passes 2 > first
    (($(wc -l < runs) == 8))
    start long job --passes 40 --output m
    await has_trained 20000
    kill -KILL $cache0
    ends_with 0 long)sh");
  CHECK(read_json("first")["cache"]["misses"] == 8);
  CHECK(counts("m") == rows.times(40));
  CHECK(
      json("troupe launch --shards 1 --trainers 2 $JOB --passes 2 --cache temp")["cache"]["hits"] >
      0);
}

TEST_CASE_FIXTURE(CachedJob, "a damaged cache costs only time, and then works again") {
  const Json first = train();
  for (const std::string damage : {"truncate -s 100 *.sst", "rm *.sst", "truncate -s 9 *.blob",
                                   "rm MANIFEST-*", "echo x > CURRENT"}) {
    INFO(damage);
    output("cd cache/troupe-cache; " + damage);
    CHECK(train().at("model_digest") == first.at("model_digest"));
    CHECK(train()["cache"]["misses"] == 0);
  }
}

TEST_CASE_FIXTURE(CachedJob, "a cache that cannot be made costs only time") {
  const Json result = train("--cache train/cache");
  CHECK(result["warnings"].dump() == Has{"nothing is cached"});
  CHECK(result.at("model_digest") == train().at("model_digest"));
}

}  // namespace troupe::test
