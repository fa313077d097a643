// These tests train on public datasets, which are not part of the project, mostly with the default
// settings.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct RealData : Workspace {
  /// Trains a model, checks that `troupe eval` repeats its test scores, and returns them.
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

TEST_CASE_FIXTURE(RealData, "real data: factorised and two-tower models on Criteo") {
  if (!has_real_data()) return;
  const auto auc = [&](const std::string& model) {
    return scores("--format criteo --model " + model, "criteo/train.tsv.gz",
                  "criteo/test.tsv.gz")["auc"];
  };
  CHECK(auc("fm") >= 0.752);
  CHECK(auc("wide-deep") >= 0.755);
  CHECK(auc("deepfm") >= 0.755);
  CHECK(auc("two-tower") >= 0.75);
}

TEST_CASE_FIXTURE(RealData, "real data: --precision bf16 learns as well as float32") {
  if (!has_real_data()) return;
  const auto gain = [&](const std::string& flags, const std::string& train, const std::string& test,
                        const std::string& score) {
    return scores(flags + " --threads 1 --precision bf16", train, test)[score].get<double>() -
           scores(flags + " --threads 1", train, test)[score].get<double>();
  };
  CHECK(gain("--model ctr-dnn --format criteo", "criteo/train.tsv.gz", "criteo/test.tsv.gz",
             "auc") > -0.002);
  CHECK(gain("--model bow --format fasttext", "imdb/train.txt.gz", "imdb/test.txt.gz", "accuracy") >
        -0.003);
}

TEST_CASE_FIXTURE(RealData, "real data: pairwise on WikiQA") {
  if (!has_real_data()) return;
  CHECK(scores("--model pairwise --format ranking --threads 1", "wikiqa/train.triples.tsv.gz",
               "wikiqa/test.triples.tsv.gz")["accuracy"] >= 0.67);
}

TEST_CASE_FIXTURE(RealData, "real data: graph models on UMLS") {
  if (!has_real_data()) return;
  for (const std::string model : {"transe", "distmult", "complex", "rotate"}) {
    CHECK(scores("--format triples --model " + model, "umls/train.txt.gz",
                 "umls/test.txt")["hits_at_10"] >= 0.93);
  }
}

TEST_CASE_FIXTURE(RealData, "real data: text-gru on IMDB, with many threads") {
  if (!has_real_data()) return;
  const Json test = scores("--model text-gru --format fasttext --threads 32", "imdb/train.txt.gz",
                           "imdb/test.txt.gz");
  CHECK_MESSAGE(test["accuracy"] >= 0.86, test.dump(), read("m/history.csv"));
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
    CHECK(printed("troupe export m --to counts | sort") == expected);
  }
}

TEST_CASE_FIXTURE(RealData, "real data: PaddleRec's slot files train with exact counts") {
  if (!has_real_data()) return;
  output(R"(cp "$DATA"/paddle/slots/* .)");
  const std::string train =
      "troupe train --model ctr-dnn --hidden 8 --format slots --output m --train ";
  for (const std::string file : {"bst_train.txt", "dnn_criteo.txt", "lr_criteo.txt"}) {
    output(train + file);
    CHECK(printed("troupe export m --to counts | sort") ==
          output(R"(tr ' ' '\n' < )" + file + R"( | awk -F: '
      NF == 2 && $1 !~ /^(label|click|dense_feature|feat_value)$/ { ++n[$2] }
      END { for (id in n) print id "\t" n[id] }' | sort)"));
  }
  CHECK(error(train + "multiview_simnet_train.txt") == Has{"pass --label"});
  CHECK(error(train + "multiview_simnet_test.txt") == Has{"pass --label"});
  CHECK(error(train + "slot_dnn_demo_10.txt") == Has{"look like id:slot"});
}

TEST_CASE_FIXTURE(RealData, "real data: Vowpal Wabbit's files are read or refused with the cause") {
  if (!has_real_data()) return;
  CHECK(scores("--model lr --format vw", "vw/rcv1_small.dat.gz",
               "vw/rcv1_small_test.data.gz")["auc"] >= 0.9);
  output(R"(cp "$DATA"/vw/* .)");
  const std::string train = "troupe train --format vw --output m --model ";
  CHECK(json(train + "lr --train 0001.dat.gz")["records_trained"] == 200);
  const Json regression = json(train + "lr --train 0002.dat.gz --test 0002.dat.gz")["test"];
  CHECK(regression["rmse"] < 0.5 * regression["constant"]["rmse"].get<double>());
  CHECK(error(train + "lr --train houses") == Has{"houses:3: \"0.5\" is an initial prediction"});
  CHECK(error(train + "lr --train labeled-unlabeled-mix.dat") == Has{":2: the row has no label"});
  CHECK(json(train + "bow --train 0080.dat")["records_trained"] == 4);
  CHECK(output("troupe predict m --data labeled-unlabeled-mix.dat --keep tag | cut -f1") ==
        "labeled/1\nunlabeled/2\nlabeled/3\nunlabeled/4\n");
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
