#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "sync mode gives the same bits on any cluster and in one process") {
  write("clicks", criteo_rows(700));
  for (const std::string job :
       {"--model ctr-dnn --hidden 64,32 --format criteo --train clicks --optimizer adam",
        "$JOB --sync-batches 3 --push-every 2 --optimizer downpour"}) {
    const std::string flags = job + " --mode sync --passes 2 --set task_bytes=50000";
    const std::string expected = digest(flags);
    CHECK(json("troupe train --threads 3 --dispatcher hash-name " + flags).at("model_digest") ==
          expected);
    for (int shards = 1; shards <= 3; ++shards) {
      for (int trainers = 1; trainers <= 3; ++trainers) {
        CHECK(
            json(fmt::format("troupe launch --shards {} --trainers {} {}", shards, trainers, flags))
                .at("model_digest") == expected);
      }
    }
    CHECK(digest(flags + " --seed 2") != expected);
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "with no staleness one remote trainer gives one thread's bits") {
  for (const std::string job : {"$JOB", "$JOB --push-every 5", "$JOB --mode geo --l2 0.01"}) {
    CHECK(json("troupe launch --shards 3 --threads 1 --staleness 0 --dispatcher hash-name " + job)
              .at("model_digest") == digest(job));
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "the AUC of four trainers is that of all the records together") {
  // Each file has one class, so no trainer's own records have an AUC.
  output(R"(mkdir by-label; grep ' 1 0$' test > by-label/0; grep ' 1 1$' test > by-label/1)");
  const Json scores =
      json("troupe launch --shards 2 --trainers 4 $JOB --test by-label --output m")["test"];
  CHECK(scores == json("troupe eval m --data by-label"));

  const auto predict = [&](const std::string& label) {
    std::vector<double> all;
    for (const auto& line : lines("troupe predict m --top-k 2 --data by-label/" + label +
                                  " | awk '{ print $1 == 1 ? $2 : $4 }'")) {
      all.push_back(std::stod(line));
    }
    return all;
  };
  const auto negatives = predict("0");
  const auto positives = predict("1");
  double right = 0;
  for (const double positive : positives) {
    for (const double negative : negatives)
      right += positive == negative ? 0.5 : positive > negative;
  }
  CHECK(scores["auc"].get<double>() ==
        doctest::Approx(right / static_cast<double>(positives.size() * negatives.size())));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a model from three shards trains on with two") {
  const std::string first = "$JOB --mode sync --optimizer adam --output ";
  output("troupe launch --shards 3 " + first + "spread; troupe train " + first + "whole");
  const std::string on = " --train test --mode sync --init-from ";
  const std::string expected = digest(on + "whole");
  CHECK(json("troupe launch --shards 2" + on + "spread").at("model_digest") == expected);
  CHECK(json("troupe launch --shards 2 --dispatcher hash-name" + on + "whole").at("model_digest") ==
        expected);
  CHECK(printed("troupe predict spread --data test") == output("troupe predict whole --data test"));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "no process outlives the launcher, however it ends") {
  for (const std::string end : {"touch go; ends_with 0 job", "kill -INT $job; ends_with 130 job",
                                "kill -KILL $job; ends_with 137 job"}) {
    CHECK(output(R"(rm -f go pipes
      start job troupe launch --shards 2 --trainers 2 --listen $HOST:7000 $JOB \
        --pipe 'echo $$ >> pipes; until [ -e go ]; do sleep 0.05; done; cat'
      await test -s pipes
      pids=$(status | grep -o '"pid":[0-9]*' | cut -d: -f2)
      )" + end + R"(
      for pid in $pids $(cat pipes); do await is_gone $pid; done
      echo $pids | wc -w)") == "5\n");
  }
}

TEST_CASE_FIXTURE(ClusterWorkspace, "launch restarts a worker that dies") {
  output(R"(
    start job troupe launch --listen $HOST:7000 $JOB --passes 60 --output m --json
    trains_on
    kill -KILL $(status | grep -o '"trainer"\],"pid":[0-9]*' | cut -d: -f2)
    ends_with 0 job)");
  CHECK(read_json("job.out")["restarts"] == 1);
  CHECK(counts("m") == rows.times(60));
}

}  // namespace troupe::test
