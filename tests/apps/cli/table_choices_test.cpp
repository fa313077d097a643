// These tests cover what troupe chooses for a table, and what it tells the user about the result.

#include "tests/fixtures/tables.hpp"

namespace troupe::test {
namespace {

struct Customers : TableWorkspace {
  /// The label depends much on `plan`, a little on `age`, and not on `city`.
  Customers() {
    write_table("label,plan,age,city", 3000, [](Random& random) {
      const uint32_t plan = random.below(2);
      const uint32_t age = 20 + random.below(60);
      return fmt::format("{},p{},{},c{}", draw(random, 4.0 * plan + age / 30.0 - 4), plan, age,
                         random.below(5));
    });
  }
};

}  // namespace

TEST_CASE_FIXTURE(TableWorkspace, "with no model named, one is chosen that suits the data") {
  write_table("label,a,b", 2000, [](Random& random) {
    const double a = random.unit() - 0.5;
    const double b = random.unit() - 0.5;
    return fmt::format("{:d},{},{}", a * b > 0, a, b);
  });
  const Json summary = train();
  CHECK(summary["settings"]["model"] == "tabular");
  CHECK(summary["test"]["accuracy"] > 0.97);
  CHECK(summary["records_trained"] == 2000 * summary["passes"].get<int>());
  CHECK(train("--passes 3")["passes"] == 3);
  output("troupe train --train train.csv --test test.csv --print-job > job");
  CHECK(digest("--job job") == summary["model_digest"]);
}

TEST_CASE_FIXTURE(Customers, "a table that is sorted by its label trains as well as a mixed one") {
  const double mixed = train()["test"]["loss"];
  output(
      "(head -n 1 train.csv; for _ in 1 2 3 4; do tail -n +2 train.csv; done | sort) > sorted; mv "
      "sorted train.csv");
  CHECK(train("--passes 4")["test"]["loss"] < 1.03 * mixed);
  CHECK(train("--model lr")["test"]["loss"] < 1.03 * mixed);
  // Only the second of these two windows has a single label.
  CHECK(warnings("--model lr --batch-size 32 --set shuffle_records=10000") ==
        Has{"tail -q -n +2 FILES | shuf"});
}

TEST_CASE_FIXTURE(Customers, "a named model makes one pass, with batches that suit a small file") {
  const Json summary = train("--model lr");
  CHECK(summary["passes"] == 1);
  CHECK(summary["test"]["loss"] < 1.03 * train()["test"]["loss"].get<double>());
  CHECK(summary["warnings"].empty());
  CHECK(warnings("--model lr --batch-size 1024 --learning-rate 0.01") == Has{"undertrained"});
}

TEST_CASE_FIXTURE(Customers, "the format comes from the file's name") {
  write("clicks.tsv.gz", gzip(criteo_rows(20)));
  write("rows.svm", libsvm_rows(20));
  write("texts.txt", fasttext_rows(20));
  output("tr , '\\t' < train.csv > TABLE.TSV; cp train.csv unnamed");
  for (const auto& [file, format] : {std::pair{"clicks.tsv.gz", "criteo"},
                                     {"rows.svm", "libsvm"},
                                     {"texts.txt", "fasttext"},
                                     {"TABLE.TSV", "csv"}}) {
    CHECK(json(fmt::format("troupe train --passes 1 --train {}", file))["settings"]["format"] ==
          format);
  }
  CHECK(error("troupe train --train unnamed", 2) == Has{"pass --format csv"});
}

TEST_CASE_FIXTURE(Customers, "scores stand beside those of a constant prediction") {
  const Json scores = train("--model lr")["test"];
  const double share = std::stod(output("grep -c ^1 test.csv")) / 2000;
  CHECK(scores["constant"]["accuracy"].get<double>() ==
        doctest::Approx(std::max(share, 1 - share)));
  CHECK(scores["constant"]["loss"].get<double>() ==
        doctest::Approx(-share * std::log(share) - (1 - share) * std::log(1 - share)));
  CHECK(output("troupe train --model lr --train train.csv --test test.csv") ==
        Has{"a constant prediction gets loss 0.6"});
}

TEST_CASE_FIXTURE(Customers, "a useless or suspect model draws a warning that is in the JSON too") {
  CHECK(warnings() == "[]");
  CHECK(warnings("--ignore plan,age --log-level error") == Has{"no better than a constant"});
  CHECK(warnings("--model bow") == Has{R"(does not read \"age\")"});
  CHECK(error("troupe train --model bow --train train.csv --ignore plan,city", 2) ==
        Has{"does not read \"age\""});
  output(
      R"(cp train.csv plain; awk -F, '{ print $0 "," (NR == 1 ? "refund,state" : $1 * 50 + NR % 40 + 0.5 ",s" $1) }' plain | tee test.csv > train.csv)");
  CHECK(warnings("--model lr") == Has{R"(column \"refund\", \"state\" gives the label away)"});
  output("grep -v ^1 plain | tee test.csv > train.csv");
  CHECK(warnings() == Has{"saw only one class"});
}

TEST_CASE_FIXTURE(Customers, "predict warns of a column whose values are mostly unknown") {
  train("--model fm --output m");
  CHECK(log_of("troupe predict m --data test.csv").empty());
  CHECK(log_of("sed '2,$ s/,c/,C/' test.csv | troupe predict m --data -") ==
        Has{"100% of the values in column \"city\" are unknown"});
}

TEST_CASE_FIXTURE(Customers, "explain ranks the columns by their effect") {
  const Json summary = train("--output m");
  const Json found = json("troupe explain m --data test.csv");
  CHECK(found["scores"]["auc"] == summary["test"]["auc"]);
  CHECK(output("troupe explain m --data test.csv | cut -d' ' -f1") == "column\nplan\nage\ncity\n");
  CHECK(found["columns"][0]["importance"] > 0.25);
  CHECK(std::abs(found["columns"][2]["importance"].get<double>()) < 0.01);
}

TEST_CASE_FIXTURE(Customers, "categories keep their names, which export shows when asked") {
  const std::string names = "city=c0\ncity=c1\ncity=c2\ncity=c3\ncity=c4\nplan=p0\nplan=p1\n";
  for (const std::string flags : {"", "--cache cache", "--cache cache", "--min-count 2"}) {
    train("--model fm --output m " + flags);
    CHECK(output("troupe export m --to tsv --names | cut -f1 | sort") == names);
  }
  CHECK(printed("troupe export m --to tsv | cut -f1") ==
        output("troupe export m --to counts | cut -f1"));
  CHECK(output("troupe export m --to counts --names | grep plan=p1 | cut -f2") ==
        output("grep -c p1 train.csv"));
  CHECK(lines("troupe neighbours m city=c1 | grep -c '^city=\\|^plan='").at(0) == "6");
  write("more.csv", "label,plan,age,city\n1,a=b,30,c0\n1,a=b,30,c0\n");
  output("troupe launch --shards 1 --trainers 1 --init-from m --train more.csv --output m");
  CHECK(output("troupe export m --to tsv --names | cut -f1 | grep plan | sort") ==
        "plan=a=b\nplan=p0\nplan=p1\n");
}

}  // namespace troupe::test
