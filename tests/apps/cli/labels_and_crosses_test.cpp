#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A workspace with rows.csv. Its label `same` is 1 if a and b are both odd or both even, which no
/// single column shows. `high` follows from a, and is missing in every third row. `price` is 100 +
/// 10 b.
struct Pairs : Workspace {
  Pairs() {
    output(R"(awk 'BEGIN { srand(1); print "same,high,price,a,b"
      for (i = 0; i < 6000; ++i) { a = int(rand() * 6); b = int(rand() * 6)
        print (a + b + 1) % 2 "," (i % 3 ? (a > 2 ? "yes" : "no") : "") "," 100 + 10 * b ",a" a ",b" b } }' > rows.csv)");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Pairs, "a cross of columns trains as a column that was crossed beforehand") {
  output(R"(awk -F, '{ print $0 "," $4 ":" $5 }' rows.csv > crossed.csv)");
  const std::string flags = "--model lr --passes 2 --label same --ignore high,price --train ";
  CHECK(digest(flags + "rows.csv --cross a:b") == digest(flags + "crossed.csv"));
  const std::string train = "troupe train --test rows.csv " + flags + "rows.csv";
  CHECK(json(train + " --cross a:b --output m")["test"]["auc"] == 1);
  CHECK(json(train)["test"]["auc"] < 0.6);
  CHECK(output("troupe export m --to counts --names") == Has{"a:b=a0:b5\t"});
  CHECK(error(train + " --cross a:c", 2) == Has{R"(no column "c" for --cross)"});
  CHECK(error(train + " --cross a:same", 2) == Has{"a label cannot be"});
}

TEST_CASE_FIXTURE(Pairs, "namespaces and fields are crossed too") {
  output(R"(tail -n +2 rows.csv | awk -F, '{ print $1 " |apple " $4 " |pear " $5 }' > rows.vw
    tail -n +2 rows.csv | awk -F, '{ print $1, "0:" substr($4, 2) ":1", "1:1" substr($5, 2) ":1" }' > rows.ffm)");
  const auto auc_of = [&](const std::string& file, const std::string& more) {
    return json(fmt::format("troupe train --train {0} --test {0} {1}", file, more))["test"]["auc"];
  };
  for (const char* cross : {"apple:pear", "a:p", "ap"})
    CHECK(auc_of("rows.vw", std::string("--model lr --cross ") + cross) == 1);
  CHECK(auc_of("rows.ffm", "--model lr --cross 0:1") == 1);
  CHECK(auc_of("rows.ffm", "--model ffm --passes 4") > 0.99);

  // Three features give three of their own, three squares and three pairs, in any order.
  write("self.vw", "1 |a x y z\n0 |a z y x\n");
  output("troupe train --model lr --train self.vw --cross a:a --output m");
  CHECK(counts("m").size() == 9);
}

TEST_CASE_FIXTURE(Pairs, "several labels are each learned and scored on the rows that have them") {
  for (const char* model : {"mmoe", "deepfm --passes 12", "lr --cross a:b --passes 8"}) {
    INFO(model);
    const Json labels = json(
        std::string("troupe train --labels same,high,price --train rows.csv --test rows.csv ") +
        "--threads 1 --output m --model " + model)["test"]["labels"];
    CHECK(labels["same"]["auc"] > 0.99);
    CHECK(labels["high"]["auc"] > 0.99);
    CHECK(labels["high"]["records"] == 4000);
    CHECK(labels["price"]["rmse"] < 2);
    output(R"(printf 'a,b\na5,b1\n' | troupe predict m --data - |
      awk '{ exit !($1 > 0.5 && $2 > 0.5 && $3 > 106 && $3 < 114) }')");
  }
  CHECK(error("troupe train --labels same,a --train rows.csv", 2) ==
        Has{R"(column "a" has the values)"});
}

TEST_CASE_FIXTURE(Pairs, "labels, crosses and groups pass through the cache unchanged") {
  const std::string train =
      "troupe train --model mmoe --labels same,high --cross a:b --group b --train rows.csv "
      "--test rows.csv --passes 2 --threads 1";
  const Json plain = json(train);
  const Json cached = json(train + " --cache temp");
  CHECK(cached["cache"]["hits"] > 0);
  CHECK(cached["model_digest"] == plain["model_digest"]);
  CHECK(cached["test"] == plain["test"]);
  CHECK(plain["test"]["labels"]["same"]["groups"] == 6);
}

}  // namespace troupe::test
