// Default settings on public data, which is not part of the project.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct RealData : Workspace {
  /// The test scores, which eval must repeat.
  Json scores(const std::string& flags, const std::string& train, const std::string& test) const {
    Json result =
        json(fmt::format(R"(troupe train {} --train "$DATA/{}" --test "$DATA/{}" --output m)",
                         flags, train, test))["test"];
    CHECK(json(fmt::format(R"(troupe eval m --data "$DATA/{}")", test)) == result);
    return result;
  }
};

}  // namespace

TEST_CASE_FIXTURE(RealData, "real data: ctr-dnn and lr on Criteo") {
  if (!has_real_data()) return;
  const auto auc = [&](const std::string& model) {
    return scores("--format criteo --model " + model, "criteo/train.tsv.gz",
                  "criteo/test.tsv.gz")["auc"];
  };
  CHECK(auc("ctr-dnn") >= 0.755);
  CHECK(auc("lr") >= 0.750);
}

TEST_CASE_FIXTURE(RealData, "real data: four trainer processes score as one thread does") {
  if (!has_real_data()) return;
  const auto auc = [&](const std::string& command) {
    return json(command +
                R"( --threads 1 --model lr --format criteo --train "$DATA/criteo/train.tsv.gz")"
                R"( --test "$DATA/criteo/test.tsv.gz")")["test"]["auc"]
        .get<double>();
  };
  CHECK(std::abs(auc("troupe launch --shards 2 --trainers 4") - auc("troupe train")) < 0.002);
}

TEST_CASE_FIXTURE(RealData, "real data: lr on a9a") {
  if (!has_real_data()) return;
  CHECK(scores("--model lr --format libsvm", "a9a/a9a.gz", "a9a/a9a.t.gz")["accuracy"] >= 0.845);
}

TEST_CASE_FIXTURE(RealData, "real data: bow on IMDB") {
  if (!has_real_data()) return;
  CHECK(scores("--model bow --format fasttext", "imdb/train.txt.gz",
               "imdb/test.txt.gz")["accuracy"] >= 0.875);
}

TEST_CASE_FIXTURE(RealData, "real data: Paddle's ps_demo trains as it is with exact counts") {
  if (!has_real_data()) return;
  const std::string demo = R"(cd "$DATA/paddle/feed/ps_demo" && )";
  const std::string train =
      R"(troupe train --model ctr-dnn --feed "$DATA/paddle/feed/ps_demo/data_feed.proto" )"
      R"(--train "$DATA/paddle/feed/ps_demo" --passes 2 --output m )";
  CHECK(error(train) == Has{"--use-slots"});
  // Slots 1 and 2 are show and click.
  const std::string expected = output(demo + R"(zcat part-0000.gz | awk '{
    for (at = 5; at <= NF; at += $at + 1) for (i = 1; i <= $at; ++i) n[$(at + i)] += 2
  } END { for (id in n) print id "\t" n[id] }' | sort)");
  for (const std::string threads : {"1", "4"}) {
    output(train + "--use-slots $(seq -s, 0 99) --threads " + threads);
    CHECK(output("troupe export m --to counts | sort") == expected);
  }
}

TEST_CASE_FIXTURE(RealData, "real data: Paddle's feed descriptions are read") {
  if (!has_real_data()) return;
  for (const auto& [feed, label] : {std::pair{"ctr/data_feed.proto", "label"},
                                    {"imdb_demo/data.proto", "label"},
                                    {"semantic_matching/data_feed.proto", "neg_title"},
                                    {"word2vec/word2vec_with_hs.proto", "path_code"}}) {
    CHECK(output(fmt::format(R"(troupe train --model lr --feed "$DATA/paddle/feed/{}" --label {} )"
                             "--use-slots '*' --print-job",
                             feed, label)) == Has{fmt::format("name: \"{}\"", label)});
  }
}

}  // namespace troupe::test
