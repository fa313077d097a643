#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(ClusterWorkspace,
                  "nodes serve their health, and a worker's outlasts its master") {
  output(R"(
    get() { curl --noproxy '*' -fsS http://$HOST:$1; }
    master 1 --state state --http $HOST:8000; shard 0; worker one --http $HOST:8001 --memory 1GiB
    start job troupe train $JOB $MASTER --passes 100000
    await has_trained 20000
    get 8000/metrics > all; get 8001/metrics > own; get 8001/status.json > json
    troupe status $MASTER > text
    troupe cancel $MASTER; ends_with 1 job; get 8000/metrics > after
    troupe status $MASTER > cancelled
    start twin troupe node --role master --http $HOST:8000; ends_with 1 twin
    kill -9 $master; logged one "lost the master"
    get 8001/healthz > health
    fails get 8001/status.json 2> lost)");
  CHECK(read("all") == Has{"troupe_state{state=\"running\"} 1"});
  CHECK(read("all") == Has{"troupe_last_job_failed 0"});
  CHECK(read("after") == Has{"troupe_last_job_failed 1"});
  CHECK(read("after") == Has{"troupe_jobs_cancelled_total 1"});
  CHECK(read("after") == Has{"troupe_jobs_failed_total 0"});
  CHECK(read("cancelled") == Has{" ago: job 1\n"});
  CHECK(read("cancelled") == Has{"job 1 was cancelled"});
  CHECK(read("cancelled").find("checkpoint") == std::string::npos);
  CHECK(read("text").find("waiting for") == std::string::npos);
  CHECK(read("text").find("gone back") == std::string::npos);
  CHECK(read("all") == Has{"roles=\"shard\""});
  CHECK(read("own") == Has{"troupe_node_budget_bytes"});
  CHECK(read("own").find("shard") == std::string::npos);
  CHECK(read_json("json")["nodes"][1]["resident_bytes"] > 1 << 20);
  CHECK(read_json("json")["slots"] == Json::array({"words"}));
  for (const char* part : {"\nprogress ", "\nbottleneck ", "\nthreads ", "\nstaleness ", "\nloss ",
                           "\ncheckpoint ", " MiB  shard 0 at"}) {
    CHECK(read("text") == Has{part});
  }
  CHECK(read("twin.log") == Has{":8000: Address already in use"});
  CHECK(read("health") == "ok\n");
  CHECK(read("lost") == Has{"503"});
  CHECK(error("troupe train $JOB --http 0.0.0.0:0", 2) == Has{"would let other machines in"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a job leaves its history beside its model") {
  const Json summary = json("troupe train $JOB --valid train --passes 3 --output m --json");
  CHECK(lines("head -n 1 m/history.csv")[0] ==
        Has{"seconds,pass,ends_pass,records_trained,loss,auc"});
  CHECK(lines("awk -F, '$3 == 1 { print $2, $4 }' m/history.csv") ==
        std::vector<std::string>{"1 4000", "2 8000", "3 12000"});
  CHECK(std::stod(output("tail -n 1 m/history.csv | cut -d, -f5")) ==
        doctest::Approx(summary["train"]["loss"].get<double>()));
  CHECK(std::stod(output("cut -d, -f9 m/history.csv | sort -g | tail -n 1")) ==
        doctest::Approx(summary["valid"]["auc"].get<double>()));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a submitted job's result is in the status and in its report") {
  output(R"(
    cluster 1 1
    fails troupe train $JOB $MASTER --output /dev/null/m
    touch empty
    troupe train $JOB empty $MASTER --valid train --test train --passes 2 --output m --json > summary
    troupe status $MASTER > text; status > json)");
  const Json summary = read_json("summary");
  const Json job = read_json("json")["recent_jobs"][0];
  CHECK(read_json("json")["condition"] == "finished");
  for (const char* key : {"best_pass", "valid", "test", "model_digest", "warnings"})
    CHECK(job[key] == summary[key]);
  const std::string auc = fmt::format("{:.4f}", summary["test"]["auc"].get<double>());
  for (const std::string file : {"text", "m/report.html"}) {
    CHECK(read(file) == Has{auc});
    CHECK(read(file) == Has{summary["model_digest"].get<std::string>()});
    CHECK(read(file) == Has{"empty: the file is empty"});
  }
  CHECK(read("text") == Has{"\n    choose another --output"});
}

TEST_CASE_FIXTURE(ClusterWorkspace, "every saved model has a report of its own") {
  const auto has_own_report = [&](const std::string& model) {
    const Json digest = json("troupe inspect " + model + " --json")["model_digest"];
    return read(model + "/report.html").find(digest.get<std::string>()) != std::string::npos;
  };
  output("troupe train $JOB --passes 2 --save-every-pass --output m");
  for (const char* model : {"m", "m/pass-1", "m/pass-2"}) CHECK(has_own_report(model));

  // This job saves its first pass, and then fails.
  error(R"(troupe train $JOB --seed 2 --valid train --passes 2 --output m \
             --pipe '! grep -q "had not finished" m/report.html && cat')");
  CHECK(read("m/report.html") == Has{"model of pass 1 of 1"});
  CHECK(has_own_report("m"));
}

TEST_CASE_FIXTURE(ClusterWorkspace, "a user's own report.html is not replaced") {
  output("mkdir m; echo mine > m/report.html; troupe train $JOB --output m 2> log");
  CHECK(read("m/report.html") == "mine\n");
  CHECK(read("log") == Has{"m/report.html is not a report that troupe wrote"});
}

}  // namespace troupe::test
