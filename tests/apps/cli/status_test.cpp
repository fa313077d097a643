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
    start twin troupe node --role master --http $HOST:8000; ends_with 1 twin
    kill -9 $master; logged one "lost the master"
    get 8001/healthz > health
    fails get 8001/status.json 2> lost)");
  CHECK(read("all") == Has{"troupe_state{state=\"running\"} 1"});
  CHECK(read("all") == Has{"troupe_last_job_failed 0"});
  CHECK(read("after") == Has{"troupe_last_job_failed 1"});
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

}  // namespace troupe::test
