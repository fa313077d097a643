#include <set>
#include <sstream>

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "every help ends with an example") {
  for (const std::string command :
       {"", "train", "eval", "predict", "inspect", "export", "check", "generate"}) {
    CHECK(output("troupe " + command + " --help | grep . | tail -n 2") ==
          Has{"Example:\n  troupe " + command});
  }
}

TEST_CASE_FIXTURE(Workspace, "bad usage has exit status 2") {
  write("data", WordRows(10).text);
  const std::string train = "troupe train --feed feed --train data ";
  CHECK(error("troupe", 2) == Has{"--help"});
  CHECK(error("troupe trian", 2) == Has{"trian"});
  CHECK(error("troupe eval", 2) == Has{"MODEL"});
  CHECK(error("troupe train --feed feed", 2) == Has{"--model"});
  CHECK(error(train + "--model lr --epochs 2", 2) == Has{R"(no flag or argument "--epochs")"});
  CHECK(error(train + "--model lr --set optimizer.beta1=0.5", 2) ==
        Has{"ftrl has no setting beta1"});
  CHECK(error(train + "--model svm", 2) == Has{"ctr-dnn"});
  CHECK(error(train + "--model lr --passes two", 2) == Has{"--passes"});
  CHECK(error(train + "--model lr --threads 0", 2) == Has{"threads"});
  CHECK(error(train + "--model lr --optimizer lion", 2) == Has{"adagrad"});
  CHECK(error(train + "--model lr --dim 4", 2) == Has{"--dim"});
  CHECK(error("troupe train --model lr --feed feed", 2) == Has{"--train"});
}

TEST_CASE_FIXTURE(Workspace, "logs have levels and can be JSON") {
  write("data/part", WordRows(10).text);
  write("data/\"quoted\xff", "");
  const std::string train = "troupe train --model lr --feed feed --train data ";
  write("bad", "0 1 0\noops\n");
  std::set<std::string> levels;
  std::istringstream log(error(train + "--test bad --log-format json --log-level debug"));
  for (std::string line; std::getline(log, line);) levels.insert(Json::parse(line).at("level"));
  CHECK(levels == std::set<std::string>{"debug", "info", "warning", "error"});
  CHECK(log_of(train + "--log-level error").empty());
  const Result failed = run(train + "--test gone --json");
  CHECK(failed.status == 1);
  CHECK(Json::parse(failed.out).at("error").get<std::string>() == Has{"gone: no such file"});
}

TEST_CASE_FIXTURE(Workspace, "check counts what is in the data") {
  write("data", "2 7 9 1 1\n0 1 0\n3 7 7 5 1 0\n");
  const Json found = json("troupe check --feed feed --data data");
  CHECK(found["rows"] == 3);
  CHECK(found["distinct_ids"] == 3);
  CHECK(found["labels"] == Json{{"0", 2}, {"1", 1}});
  CHECK(found["slots"][0] ==
        Json{{"name", "words"}, {"ids", 5}, {"longest", 3}, {"empty_records", 1}});
  CHECK(found["model_bytes"] > 3 * 3 * sizeof(float));

  write("data", "1 x 1 1\n2 7 9 1 1\n1 7\n");
  const Result result = run("troupe check --feed feed --data data");
  CHECK(result.status == 1);
  CHECK(result.out == Has{"bad rows      2"});
  CHECK(result.err == Has{"data:3: "});
}

TEST_CASE_FIXTURE(Workspace, "generated rows follow from the seed and share one signal") {
  const std::string rows = output("troupe generate clicks --rows 30000 --seed 1 | tee train");
  CHECK(output("troupe generate clicks --rows 30000 --seed 1") == rows);
  const double best =
      json("troupe generate clicks --rows 10000 --seed 2 --output test")["best_auc"];
  CHECK_FALSE(rows.starts_with(read("test")));
  const double auc =
      json("troupe train --model lr --format criteo --train train --test test")["test"]["auc"];
  CHECK(auc < best);
  CHECK(auc > best - 0.1);
}

}  // namespace troupe::test
