#include "tests/fixtures/tables.hpp"

namespace troupe::test {
namespace {

struct LabelledTables : TableWorkspace {
  /// Writes tables in which the label follows from the column `kind`, but for a tenth of the rows.
  /// The first label is the commonest.
  void write_classes(const std::vector<std::string>& labels) const {
    write_table("label,kind,other,x", 1500, [&](Random& random) {
      const auto count = static_cast<uint32_t>(labels.size());
      const uint32_t kind = random.below(count + 1) % count;
      return fmt::format("{},k{},o{},{}",
                         labels[random.below(10) == 0 ? random.below(count) : kind], kind,
                         random.below(3), random.unit());
    });
  }
  double probability_for(const std::string& kind) const {
    return std::stod(
        output("printf 'kind,other,x\\n" + kind + ",o1,0.5\\n' | troupe predict m --data -"));
  }
};

const std::vector<std::string> kClickModels{"lr",
                                            "fm --dim 4",
                                            "ctr-dnn --hidden 16",
                                            "wide-deep --hidden 16",
                                            "deepfm --hidden 16",
                                            "two-tower --hidden 16",
                                            "additive",
                                            "tabular --hidden 16"};

}  // namespace

TEST_CASE_FIXTURE(LabelledTables,
                  "any two labels are two classes, and predict prints the chance of yes") {
  for (const auto& [no, yes] :
       {std::pair{"ham", "spam"}, {"stayed", "churned"}, {"1", "2"}, {"-1", "0"}, {"N", "Y"}}) {
    write_classes({no, yes});
    CHECK(train("--model lr --output m")["settings"]["positive_label"] == yes);
    CHECK(probability_for("k1") > 0.85);
    CHECK(train(fmt::format("--model lr --output m --positive-label={}", no))["test"]["accuracy"] >
          0.9);
    CHECK(probability_for("k1") < 0.15);
  }
  write_classes({"no", "Yes"});
  train("--model lr --output m --positive-label no");
  CHECK(probability_for("k0") > 0.85);
  CHECK(error("troupe train --train train.csv --positive-label maybe", 2) ==
        Has{"no label is \"maybe\""});
  CHECK(error("troupe train --init-from m --train train.csv --positive-label Yes", 2) ==
        Has{"keeps the positive label"});
}

TEST_CASE_FIXTURE(LabelledTables, "every click model tells many classes apart") {
  write_classes({"yes", "no", "maybe", "later"});
  for (const std::string& model : kClickModels) {
    INFO(model);
    CHECK(train("--output m --model " + model)["test"]["accuracy"] > 0.9);
    CHECK(output("printf 'kind,other,x\\nk1,o1,0.5\\n' | troupe predict m --data - | cut -f1") ==
          "no\n");
  }
  write_classes({"ham", "spam", "Spam"});
  CHECK(warnings("--model lr") == Has{"are taken as two classes"});
  CHECK(error("troupe train --train train.csv --objective binary") ==
        Has{"tells two classes apart"});
}

TEST_CASE_FIXTURE(LabelledTables, "every click model predicts a number of any scale") {
  for (const auto& [offset, unit] : {std::pair{1.7e9, 10.0}, {0.0, 1e-7}}) {
    // The noise is uniform with the width 1, so the best RMSE is 0.289 and the best MAE is 0.25.
    write_table("label,kind,other,x", 2000, [offset = offset, unit = unit](Random& random) {
      const uint32_t kind = random.below(3);
      const double x = random.unit();
      return fmt::format("{},k{},o{},{}", offset + unit * (kind + 3 * x + random.unit()), kind,
                         random.below(3), x);
    });
    for (const std::string& model : kClickModels) {
      const std::string trial = fmt::format("{} with the unit {}", model, unit);
      INFO(trial);
      const Json scores = train("--output m --model " + model)["test"];
      CHECK(scores["rmse"] < 0.35 * unit);
      const auto from_predictions =
          lines(R"(troupe predict m --data test.csv | paste -d, - <(tail -n +2 test.csv) |
        awk -F, '{ d = $1 - $2; squares += d * d; sizes += d < 0 ? -d : d } END { print sqrt(squares / NR); print sizes / NR }')");
      CHECK(scores["rmse"].get<double>() / std::stod(from_predictions.at(0)) ==
            doctest::Approx(1).epsilon(1e-3));
      CHECK(scores["mae"].get<double>() / std::stod(from_predictions.at(1)) ==
            doctest::Approx(1).epsilon(1e-3));
      CHECK(scores["constant"]["rmse"].get<double>() / unit ==
            doctest::Approx(std::sqrt(2.0 / 3 + 10.0 / 12)).epsilon(0.03));
    }
  }
}

TEST_CASE_FIXTURE(LabelledTables, "ratings could be classes or numbers, and the flag decides") {
  write_classes({"1", "2", "3", "4", "5"});
  CHECK(error("troupe train --model fm --train train.csv") == Has{"pass --objective regression"});
  CHECK(train("--model fm --objective regression")["test"]["rmse"] < 0.75);
  CHECK(train("--model fm --objective multiclass")["test"]["accuracy"] > 0.9);
  CHECK(error("troupe train --train train.csv --objective ranking", 2) == Has{"choose one of"});
}

TEST_CASE_FIXTURE(LabelledTables, "a stray label is a bad row in training, and wrong in a test") {
  write_classes({"0", "1"});
  const Json clean = train("--model lr")["test"];
  output("for _ in {1..500}; do echo 'maybe,k0,o0,0.5'; done >> test.csv");
  const Json summary = train("--model lr");
  CHECK(summary["test"]["unseen_labels"] == 500);
  CHECK(summary["test"]["accuracy"].get<double>() ==
        doctest::Approx(clean["accuracy"].get<double>() * 0.8));
  CHECK(summary["test"]["loss"].get<double>() == doctest::Approx(clean["loss"].get<double>()));
  CHECK(summary["warnings"].dump() == Has{"500 of 2500 test records have a label"});
  output("echo '7,k0,o0,0.5' >> train.csv");
  CHECK(error("troupe train --model lr --train train.csv") ==
        Has{"train.csv:1502: the label is \"7\""});

  write("text", "__label__a one\n__label__b two\n");
  write("held-out", "__label__a one\n__label__c __label__b two\n__label__c three\n");
  const Json text =
      json("troupe train --model bow --format fasttext --train text --test held-out --passes 30")
          ["test"];
  CHECK(text["accuracy"].get<double>() == doctest::Approx(2.0 / 3));
}

TEST_CASE_FIXTURE(LabelledTables, "only the training files need the --weight column") {
  write("train.csv", "label,x,w\n1,a,2\n0,b,1\n");
  write("test.csv", "label,x\n1,a\n0,b\n");
  CHECK(train("--model lr --weight w --output m")["test"]["records"] == 2);
  output("troupe convert --data test.csv --to recordio --output packed");
  CHECK(json("troupe eval m --data test.csv packed")["records"] == 4);
  CHECK(error("troupe train --init-from m --train packed") == Has{"for the --weight"});
  CHECK(error("troupe train --init-from m --train test.csv") ==
        Has{"test.csv:2: the row needs a number of 0 or more in column \"w\""});
}

}  // namespace troupe::test
