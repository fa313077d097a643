#include "tests/fixtures/model_workspace.hpp"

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
    const bool text = format == "fasttext";
    return std::stod(output(fmt::format(R"(troupe export m --to onnx --output m.onnx
      {0} "$SOURCE/apps/examples/score_onnx.py" m.onnx {1} < {1}-test > theirs
      troupe predict m --data {1}-test | cut -f{2} > ours
      test -s ours; fails grep -qiw nan ours theirs
      test $(wc -l < theirs) = $(wc -l < ours)
      paste ours theirs | awk '{{ d = ($1 - $NF) ^ 2; if (d > most) most = d }} END {{ print sqrt(most) }}')",
                                        kPython, format, text ? 2 : 1)));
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

}  // namespace troupe::test
