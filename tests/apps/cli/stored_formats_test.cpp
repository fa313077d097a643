// Files that a release has stored must keep their meaning. Never regenerate fixtures/format-1.

#include "actors/startup/kv_server.hpp"
#include "runtime/clients/cache_store.hpp"
#include "runtime/clients/kv_client.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "models of format version 1 score and train on as they did") {
  struct Saved {
    std::string model, data, digest;
    double loss, loss_after_one_more_pass;
  };
  const std::vector<Saved> all{{"clicks", "clicks.tsv", "010db23340963c22", 0.005532, 0.005208},
                               {"text", "text.txt", "8eca2e28875ecdf0", 0.626590, 0.571735}};
  output(R"(cp -r "$SOURCE"/tests/fixtures/format-1/* .)");
  for (const Saved& saved : all) {
    CHECK(json("troupe inspect " + saved.model).at("model_digest") == saved.digest);
    const double loss =
        json(fmt::format("troupe eval {} --data {}", saved.model, saved.data))["loss"];
    CHECK(loss == doctest::Approx(saved.loss).epsilon(1e-4));
    const double later = json(fmt::format("troupe train --init-from {0} --train {1} --test {1}",
                                          saved.model, saved.data))["test"]["loss"];
    CHECK(later == doctest::Approx(saved.loss_after_one_more_pass).epsilon(1e-4));
  }
}

TEST_CASE_FIXTURE(Workspace, "a state folder of format version 1 resumes its job") {
  output(R"(cp -r "$SOURCE"/tests/fixtures/format-1/* .)");
  const std::string job =
      "troupe train --model bow --dim 2 --hidden 2 --format fasttext --train text.txt --test "
      "text.txt --passes 6 "
      "--pipe 'bash gate' --mode sync --batch-size 4 --set partitions=2 ";
  write("gate", "cat");
  const Result resumed = run(job + "--state job-state --output resumed --json");
  CHECK(resumed.status == 0);
  CHECK(resumed.err == Has{"resuming from a checkpoint: pass 4"});
  CHECK(Json::parse(resumed.out).at("test").at("loss") ==
        doctest::Approx(json(job + "--output whole")["test"]["loss"].get<double>()).epsilon(1e-4));
  CHECK(counts("resumed") == counts("whole"));
}

// The expected figures are those that the release printed.
TEST_CASE_FIXTURE(Workspace, "a table's model and job of format version 1 keep their old ways") {
  output(R"(cp -r "$SOURCE"/tests/fixtures/format-1/table/* .; echo cat > gate)");
  const std::vector<std::string> scores = lines("troupe predict model --data rows.csv");
  for (size_t row = 0; const double score : {0.686496, 0.30677137, 0.29989767, 0.5721825})
    CHECK(std::stod(scores.at(row++)) == doctest::Approx(score).epsilon(1e-5));
  output("troupe convert --data rows.csv --categorical when --to recordio --output packed");
  CHECK(json("troupe eval model --data packed")["records"] == 60);
  output("troupe train --init-from model --train rows.csv --output later");
  CHECK(json("troupe inspect later")["format_version"] == 1);

  const std::string job =
      "troupe train --model ctr-dnn --hidden 2 --format csv --train rows.csv --test rows.csv "
      "--passes 6 "
      "--mode sync --set partitions=1 --pipe 'bash gate' --state job-state --output resumed ";
  CHECK(error(job + "--dim 3") == Has{"its settings differ"});
  const Json resumed = json(job + "--dim 2");
  CHECK(resumed["records_trained"] == 360);
  CHECK(resumed["test"]["loss"].get<double>() == doctest::Approx(0.75583437).epsilon(1e-4));
}

TEST_CASE_FIXTURE(Workspace, "a journal of format version 1 has its rows and their state") {
  output(R"(cp -r "$SOURCE"/tests/fixtures/format-1/kv-state .)");
  write("ips", own_loopback_host() + " 7000");
  const KvServer server({.ip_config = path("ips"), .state = path("kv-state")});
  KvClient client({.ip_config = path("ips")});
  // The table uses Adagrad at rate 1. The journal's snapshot includes a gradient of 3, and a
  // gradient of 4 follows it.
  const std::vector<uint64_t> ids{7};
  client.push("trained", ids, std::vector<float>{12});
  CHECK(client.pull("trained", ids)[0] == doctest::Approx(-3.0 / 3 - 4.0 / 5 - 12.0 / 13));
}

TEST_CASE_FIXTURE(Workspace, "packed records of format version 1 train as their text does") {
  output(R"(cp "$SOURCE"/tests/fixtures/format-1/packed/* .)");
  // Those records have only the logarithms of their numbers, and have lost which were missing.
  const std::string logarithms = "--model lr --set input.learn_scales=false ";
  CHECK(digest(logarithms + "--format recordio --train csv.recordio") ==
        digest(logarithms + "--format csv --weight w --train rows.csv"));
  output(
      "sed 's/,$/,0/' rows.csv > filled.csv; troupe train --model lr --train csv.recordio --output "
      "m");
  CHECK(json("troupe eval m --data csv.recordio")["loss"].get<double>() ==
        doctest::Approx(json("troupe eval m --data filled.csv")["loss"].get<double>()));
  CHECK(digest("--model lr --format recordio --train svm.recordio") ==
        digest("--model lr --format libsvm --train rows.svm"));
}

TEST_CASE_FIXTURE(Workspace, "a cache of format version 1 has its datasets") {
  output(R"(cp -r "$SOURCE"/tests/fixtures/format-1/cache .)");
  CacheStore one({.dataset = "one", .folder = path("cache")});
  CHECK(one.num_keys() == 2);
  CHECK(one.get("key").value() == "one value");
  CHECK(CacheStore({.dataset = "two", .folder = path("cache")}).get("key").value() == "two value");
}

}  // namespace troupe::test
