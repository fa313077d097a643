// Files that a release has stored must keep their meaning. Never regenerate fixtures/format-2. The
// expected figures are those that troupe printed when it wrote the files.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct StoredSamples : Workspace {
  StoredSamples() { output(R"(cp -r "$SOURCE"/tests/fixtures/format-2/* .)"); }
};

}  // namespace

TEST_CASE_FIXTURE(StoredSamples,
                  "models of format versions 2 to 4 score and train on as they did") {
  struct Saved {
    std::string model, data;
    int version;
    std::string digest;
    double loss, loss_after_one_more_pass;
  };
  const std::vector<Saved> all{
      {"table", "rows.csv", 2, "f346df994a5ed2a8", 0.7028662, 0.6959130},
      {"crosses", "rows.csv", 3, "450425871d289f61", 0.5684251, 0.5514495},
      {"labels", "rows.csv", 3, "54fe3ce9e8fbcb07", 1.7137492, 1.7047874},
      {"dense-optimizer", "rows.csv", 3, "1fd454c2e2c01d8c", 0.7151646, 0.7138132},
      {"history", "histories.csv", 3, "5d126cabd6b67998", 0.6882741, 0.6863863},
      {"retrieval", "events.csv", 3, "7ee3896cb0f5e277", 0.7162307, 0.4039741},
      {"sasrec", "events.csv", 3, "ed2d24306090df20", 2.1626637, 2.7436130},
      {"serving-float32", "rows.csv", 4, "f346df994a5ed2a8", 0.7028662, 0.6908775},
      {"serving-float16", "rows.csv", 4, "d2dc96702caa5772", 0.7028628, 0.6908744},
      {"serving-int8", "rows.csv", 4, "41b5478dd343346f", 0.7028788, 0.6908894}};
  for (const Saved& saved : all) {
    CAPTURE(saved.model);
    const Json inspected = json("troupe inspect " + saved.model);
    CHECK(inspected.at("format_version") == saved.version);
    CHECK(inspected.at("model_digest") == saved.digest);
    const double loss =
        json(fmt::format("troupe eval {} --data {}", saved.model, saved.data))["loss"];
    CHECK(loss == doctest::Approx(saved.loss).epsilon(1e-4));
    const double later = json(
        fmt::format("troupe train --init-from {0} --train {1} --test {1} --threads 1 --passes 1",
                    saved.model, saved.data))["test"]["loss"];
    CHECK(later == doctest::Approx(saved.loss_after_one_more_pass).epsilon(1e-4));
  }
}

TEST_CASE_FIXTURE(StoredSamples, "stored dictionaries name their words, categories and items") {
  CHECK(json("troupe inspect words").at("format_version") == 1);
  CHECK(output("troupe export words --to word2vec") == Has{"7 4\nthe 0.07201069 -0.05448432 "});
  CHECK(output("troupe neighbours words cat").starts_with("chases\t0.999"));
  CHECK(output("troupe export table --to counts --names") == Has{"city=Oslo\t48\n"});
  write("ada.csv", "user,item\nada,tent\n");
  const auto best_of = [&](const std::string& model) {
    return json("troupe recommend " + model + " --data ada.csv")["recommendations"].at(0);
  };
  CHECK(best_of("sasrec")["item"] == "stove");
  CHECK(best_of("sasrec")["score"] == doctest::Approx(7.6492524).epsilon(1e-4));
  CHECK(best_of("retrieval")["item"] == "stove");
  CHECK(best_of("retrieval")["score"] == doctest::Approx(4.605342).epsilon(1e-4));
}

TEST_CASE_FIXTURE(StoredSamples, "packed records of versions 2 and 3 train as their text does") {
  CHECK(json("troupe eval table --data packed-2")["loss"] ==
        doctest::Approx(0.7028662).epsilon(1e-4));
  CHECK(digest("--model lr --train packed-2") ==
        digest("--model lr --train rows.csv --label left"));
  CHECK(digest("--model lr --train packed-3") ==
        digest("--model lr --train histories.csv --item item --history history --group user "
               "--cross user:item"));
  CHECK(output("troupe train --model lr --train packed-3 --test packed-3") == Has{"groups 3 "});
}

TEST_CASE_FIXTURE(StoredSamples, "a stream with a ledger of version 3 resumes, and rolls back") {
  const Json resumed = json(R"(cp rows.csv stream/inbox; cd stream
    troupe train --model lr --label left --train /proc/self/cwd/inbox/ --watch --state state \
      --output /proc/self/cwd/model --threads 1 --mode sync --batch-size 4 --set partitions=1 \
      --set stream.first_records=1 --set stream.settle_seconds=0 --stop-when-idle 0)");
  // The two files that the ledger knows have 40 rows, and so has the new one.
  CHECK(resumed["records_trained"] == 80);
  CHECK(resumed["train"]["loss"] == doctest::Approx(0.680502).epsilon(1e-4));
  CHECK(resumed["stream"]["version"] == 3);
  CHECK(output("troupe export stream/model --to counts --names") == Has{"plan=basic\t40\n"});
  output("troupe rollback stream/model --to 1");
  CHECK(json("troupe inspect stream/model")["model_digest"] == "8b7db6f536ed3c80");
}

TEST_CASE_FIXTURE(StoredSamples, "a server reads stored exports and a published checkpoint") {
  write("row.csv", "plan,city,age,calls\nbasic,Oslo,41,2.5\n");
  const auto served = [&](const std::string& name, const std::string& flags) {
    return Json::parse(output(fmt::format(R"(
      troupe serve {0} {1} --listen {2}:8000 2> serve.log &
      await curl --noproxy '*' -sf {2}:8000/v1/models/{0}:predict \
        -d '{{"instances": [{{"plan": "basic", "city": "Oslo", "age": 41, "calls": 2.5}}]}}'
      kill $!; wait $!)",
                                          name, flags, own_loopback_host())));
  };
  const auto predicted = [&](const std::string& model) {
    return doctest::Approx(std::stod(output("troupe predict " + model + " --data row.csv")));
  };
  for (const std::string name : {"serving-float32", "serving-float16", "serving-int8"})
    CHECK(served(name, "")["predictions"].at(0) == predicted(name));
  const Json followed = served("unsaved", "--follow stream/state");
  CHECK(followed["model_version"] == "checkpoint-bd8b4cee00000002-2");
  CHECK(followed["predictions"].at(0) == predicted("stream/model"));
}

}  // namespace troupe::test
