#include <fmt/format.h>

#include <cmath>

#include "runtime/base/random.hpp"
#include "tests/fixtures/model_workspace.hpp"
#include "tests/fixtures/shop_rows.hpp"

namespace troupe::test {
namespace {

struct Exports : ModelWorkspace {
  /// Marks the test as skipped, and returns false, if gensim and ONNX Runtime are not installed.
  bool has_readers() const {
    if (run(std::string(kPython) + "-V").status == 0) return true;
    MESSAGE("SKIPPED: there is no gensim or ONNX Runtime; ./run recipes installs them");
    return false;
  }

  /// Trains a model, and returns the largest difference between a score from score_onnx.py and the
  /// same row's score from `troupe predict`.
  double onnx_error(const std::string& format, const std::string& model) const {
    train(format, model + " --output m");
    return onnx_error_on(
        format + "-test",
        fmt::format(R"("$SOURCE/apps/examples/score_onnx.py" m.onnx {0} < {0}-test)", format));
  }

  /// Trains on `file` and returns the same for score_table.py, which is given `more` arguments.
  double table_error(const std::string& file, const std::string& flags,
                     const std::string& more = "") const {
    output(fmt::format("troupe train --train {} --output m {}", file, flags));
    return onnx_error_on(
        file, fmt::format(R"("$SOURCE/tests/apps/python/programs/score_table.py" m.onnx {} {})",
                          file, more));
  }

  double onnx_error_on(const std::string& file, const std::string& script) const {
    return std::stod(output(fmt::format(R"(troupe export m --to onnx --output m.onnx
      {} {} > theirs
      troupe predict m --data {} | awk '{{ print $NF }}' > ours
      test -s ours; fails grep -qiw nan ours theirs
      test $(wc -l < theirs) = $(wc -l < ours)
      paste ours theirs | awk '{{ d = ($1 - $NF) ^ 2; if (d > most) most = d }} END {{ print sqrt(most) }}')",
                                        kPython, script, file)));
  }

  /// Trains on the file rows.csv, and returns the largest difference between what
  /// score_histories.py gets for the file new.csv and what the command `expected` prints for it.
  double history_error(const std::string& flags, const std::string& expected) const {
    return std::stod(
        output(fmt::format(R"(troupe train --train rows.csv --output m --threads 1 {} >&2
      troupe export m --to onnx --output m.onnx
      troupe {} --data new.csv > expected
      {} "$SOURCE/tests/apps/python/programs/score_histories.py" m.onnx new.csv expected)",
                           flags, expected, kPython)));
  }

  static constexpr const char* kPython = R"("$SOURCE/build/readers/bin/python" )";
};

}  // namespace

TEST_CASE_FIXTURE(Exports, "exports carry the names of words and entities") {
  output(R"(printf 'new york\tin\t=usa\n' > triples; cp triples triples-test)");
  train("triples", "transe --dim 2 --output m");
  CHECK(output("troupe export m --to tsv | cut -f1 | sort") == "'=usa\nnew york\n");
  CHECK(output("troupe export m --to tsv --table relations | cut -f1 | sort") == "in\nin^-1\n");
  CHECK(output("troupe export m --to word2vec | cut -d' ' -f1 | LC_ALL=C sort") ==
        "2\n=usa\nnew_york\n");
  CHECK(printed("troupe export m --to tsv --ids | cut -f1") ==
        output("troupe export m --to counts | cut -f1"));
  CHECK(output("troupe neighbours m 'new york' | cut -f1") == "'=usa\n");
  write("triples", "a b\tis\ta_b\ncaf\xe9\tis\ta_b\n");
  output("troupe train --model transe --format triples --train triples --output m");
  CHECK(output("troupe export m --to word2vec | cut -d' ' -f1 | sed 's/#.*/#/' | LC_ALL=C sort") ==
        "3\na_b\na_b#\ncaf\\xe9\n");
}

TEST_CASE_FIXTURE(Exports, "words come through the cache too") {
  const std::string job = "bow --dim 2 --cache cache --pipe 'tee -a piped' ";
  train("fasttext", job);
  output("rm piped");
  train("fasttext", job + "--output m");
  CHECK_FALSE(exists("piped"));
  train("fasttext", "bow --dim 2 --output plain");
  CHECK(printed("troupe export m --to word2vec") == output("troupe export plain --to word2vec"));
}

TEST_CASE_FIXTURE(Exports, "a serving model predicts the same from less") {
  train("criteo", "deepfm --hidden 8 --optimizer adam --output m");
  output("troupe export m --to serving --output small");
  CHECK(printed("troupe predict small --data criteo-test") ==
        output("troupe predict m --data criteo-test"));
  CHECK(json("troupe inspect small").at("model_digest") ==
        json("troupe inspect m").at("model_digest"));
  CHECK(json("troupe inspect small")["bytes"].get<double>() <
        0.5 * json("troupe inspect m")["bytes"].get<double>());
  CHECK(error("troupe export m --to serving --output m/", 2) == Has{"would lose"});
  train("fasttext", "text-gru --dim 2 --output m");
  CHECK(error("troupe export m --to onnx") == Has{R"(layer "states" cannot be written)"});
}

TEST_CASE_FIXTURE(Exports, "the manual's recipe loads vectors in gensim and NumPy") {
  if (!has_readers()) return;
  train("text", std::string(kSmallWord2vec) + " --output model");
  output(R"(sed -n '/^```sh$/,/^```$/ { /word2vec\|npy/p }' "$SOURCE/docs/exports.md" | bash -e
    sed -n '/^```python$/,/^```$/ { /^```/!p }' "$SOURCE/docs/exports.md" > recipe.py)");
  write("recipe.py", read("recipe.py") + R"(
assert rows.shape == (80, 16) and all((vectors[key] == row).all() for key, row in zip(keys, rows))
for word, cosine in vectors.most_similar("c7"): print(f"{word}\t{cosine:.4f}"))");
  CHECK(printed(std::string(kPython) + "recipe.py | cut -f1") ==
        output("troupe neighbours model c7 | cut -f1"));
}

TEST_CASE_FIXTURE(Exports, "the manual's recipe gives predict's scores in ONNX Runtime") {
  if (!has_readers()) return;
  for (const char* model :
       {"lr", "ctr-dnn", "fm", "wide-deep", "deepfm --min-count 2", "two-tower"}) {
    INFO(std::string(model));
    CHECK(onnx_error("criteo", model) < 1e-5);
  }
  output(
      "for _ in {1..9}; do echo '__label__new Été, «New_york»!'; done | "
      "tee -a fasttext >> fasttext-test; echo __label__new >> fasttext-test");
  for (const char* model : {"bow",
                            "bow --ngrams 3 --lowercase --split-punctuation --min-count 3 --set "
                            "layer.bag.pool.kind=MEAN"}) {
    INFO(std::string(model));
    CHECK(onnx_error("fasttext", model) < 1e-5);
  }
}

TEST_CASE_FIXTURE(Exports, "matrix products give predict's scores in ONNX Runtime") {
  if (!has_readers()) return;
  write("graph.txtpb", R"(table { name: "t" width: 6 init_range: 0.3 }
    layer { name: "rows" input: "@ids" embedding { table: "t" } }
    layer { name: "a" input: "rows" pool {} }
    layer { name: "b" input: "a" fully_connected { width: 12 activation: TANH } }
    layer { name: "ab" input: ["a", "b"] matrix_product { inner: 3 } }
    layer { name: "left" input: ["a", "b"] matrix_product { inner: 3 transpose_left: true } }
    layer { name: "right" input: ["a", "b"] matrix_product { inner: 3 transpose_right: true } }
    layer { name: "all" input: ["ab", "left", "right"] concat {} }
    layer { name: "logit" input: "all" fully_connected { width: 1 } }
    layer { name: "loss" input: "logit" sigmoid_cross_entropy {} }
    optimizer { name: "adagrad" learning_rate: 0.01 })");
  CHECK(onnx_error("criteo", "graph.txtpb") < 1e-5);
}

TEST_CASE_FIXTURE(Exports, "the manual's recipe scores tables and raw values in ONNX Runtime") {
  if (!has_readers()) return;
  Random random{1};
  std::string plain = "label,kind,size,city,year,price\n";
  std::string gaps = "label,city,when,price\n";
  std::string sparse;
  for (int i = 0; i < 1000; ++i) {
    const uint32_t year = 2000 + random.below(25);
    const double price = std::exp(9 * random.unit()) - 5;
    const bool label = (price > 90) != (year % 10 == 0);
    plain += fmt::format("{:d},k{},{},c{},{},{:.2f}\n", label, year % 3, year / 10.0,
                         random.below(5), year, price);
    gaps += fmt::format("{:d},c{},{}-03-1{} 1{}:00:00,{}\n", label, random.below(5), year,
                        random.below(9), random.below(9), i % 7 == 0 ? "" : fmt::to_string(price));
    sparse += fmt::format("{:d} 1:{} 2:{:.2f} {}:1 {}:{}\n", label, year, price,
                          3 + random.below(5), 10 + i, 100 + i);
  }
  write("plain.csv", plain);
  write("gaps.csv", gaps);
  write("sparse.svm", sparse);
  for (const std::string model : {"--model lr", "--model ctr-dnn --hidden 8",
                                  "--model deepfm --hidden 8", "--model tabular"}) {
    INFO(model);
    // The logarithm of a year, as a float, has lost some of its digits. `numbers` keeps them all.
    CHECK(table_error("plain.csv", model + " --ignore kind,size") < 1e-3);
    CHECK(table_error("plain.csv", model + " --label kind") < 1e-3);
    CHECK(table_error("plain.csv", model + " --label size") < 1e-3);
    CHECK(table_error("gaps.csv", model, "numbers") < 1e-5);
    CHECK(table_error("sparse.svm", model) < 1e-4);
  }
}

TEST_CASE_FIXTURE(Exports, "ranking models with histories give predict's scores in ONNX Runtime") {
  if (!has_readers()) return;
  write("rows.csv", shop_offers(1500));
  write("new.csv", shop_offers(200, 2) + "1,1,1,1,u1,new,i3 unseen i6,c9,5\n");
  write("graph.txtpb", R"(table { name: "t" width: 4 init_range: 0.5 }
    layer { name: "past" input: "@history" embedding { table: "t" last: 4 history_decay: 0.7 } }
    layer { name: "placed" input: "past" position { length: 3 } }
    layer { name: "mixed" input: "placed" attention { heads: 2 } }
    layer { name: "normal" input: "mixed" layer_norm {} }
    layer { name: "shares" input: "normal" softmax {} }
    layer { name: "most" input: "normal" pool { kind: MAX } }
    layer { name: "mean" input: "normal" pool { kind: MEAN } }
    layer { name: "newest" input: "shares" pool { kind: LAST } }
    layer { name: "rows" input: "@ids" embedding { table: "t" last: 3 } }
    layer { name: "each" input: "rows" pool { kind: MEAN per_slot: true } }
    layer { name: "top" input: "rows" pool { kind: MAX } }
    layer { name: "all" input: ["most", "mean", "newest", "each", "top"] concat {} }
    layer { name: "logit" input: "all" fully_connected { width: 1 } }
    layer { name: "loss" input: "logit" sigmoid_cross_entropy {} }
    optimizer { name: "adagrad" learning_rate: 0.05 })");
  const std::string job = "--item item --history history --passes 2 --batch-size 32 ";
  for (const std::string model : {"lr --cross city:item", "fm", "deepfm --min-count 17", "din",
                                  "dcn", "ffm", "graph.txtpb", "graph.txtpb --min-count 17"}) {
    INFO(model);
    CHECK(history_error(
              fmt::format("{} --label click --ignore buy,spend,coin --model {}", job, model),
              "predict m") < 1e-5);
  }
  CHECK(history_error(job + "--model mmoe --labels spend,click,buy --ignore coin", "predict m") <
        1e-5);
}

TEST_CASE_FIXTURE(Exports, "a user's tower gives the exported vectors in ONNX Runtime") {
  if (!has_readers()) return;
  write("rows.csv", shop_events(200));
  write("new.csv", shop_events(40));
  for (const std::string model : {"retrieval", "retrieval --user-features city,age", "sasrec"}) {
    INFO(model);
    CHECK(history_error("--user user --item item --passes 2 --model " + model,
                        "export m --to tsv --tower users") < 1e-4);
  }
}

}  // namespace troupe::test
