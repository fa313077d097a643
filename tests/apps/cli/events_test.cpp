#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

/// A workspace with a small log of purchases, cut by time into train.csv, valid.csv and test.csv.
struct Shop : Workspace {
  Shop() {
    output(R"(troupe generate purchases --rows 24000 > all.csv
      head -n 22001 all.csv > train.csv
      (head -n 1 all.csv; sed -n '22002,23001p' all.csv) > valid.csv
      (head -n 1 all.csv; tail -n 1000 all.csv) > test.csv)");
  }

  static std::string job(const std::string& model) {
    return "--model " + model + " --dim 16 --train train.csv --valid valid.csv --test test.csv";
  }
};

/// An awk program that adds to each event the items that its user had before.
constexpr const char* kAddHistories =
    R"(awk -F, 'NR == 1 { print $0 ",had"; next } { print $0 "," h[$1]; h[$1] = h[$1] " " $2 }')";

}  // namespace

TEST_CASE_FIXTURE(Workspace, "messages about a log of events name each column's role") {
  write("events.csv", "user,item,aisle,time\na,i1,x,1\na,i2,x,2\nb,i1,y,3\nb,i3,y,4\n");
  const std::string log =
      log_of("troupe train --model retrieval --time time --train events.csv --output m");
  CHECK(log == Has{R"(the user                --user           "user")"});
  CHECK(log == Has{R"(the order of events     --time           "time")"});
  CHECK(log == Has{"nothing                 --item-features  \"aisle\"\n"});
  CHECK(output("troupe inspect m") == Has{R"(item "history of item")"});
}

TEST_CASE_FIXTURE(Workspace, "a first row with a cell too many is not taken for the header") {
  write("events.csv", "user,item\na,b,c\nb,i1\n");
  CHECK(error("troupe train --model retrieval --train events.csv") == Has{"events.csv:2: "});
}

TEST_CASE_FIXTURE(Shop, "both recommenders beat popularity, whose recall is counted right") {
  const double popular = std::stod(output(R"(awk -F, 'FNR == 1 { ++file; next }
    file == 1 { ++count[$2] }
    file == 3 { rank = 1; ++tested
      for (item in count) rank += item != $2 && !(($1, item) in had) && count[item] >= count[$2] + 0
      hits += count[$2] > 0 && rank <= 10 }
    { had[$1, $2] }
    END { print hits / tested }' train.csv valid.csv test.csv)"));
  for (const char* model : {"retrieval", "sasrec"}) {
    const Json test = json("troupe train --threads 1 " + job(model))["test"];
    CHECK(test["records"] == 1000);
    CHECK(test["popularity"]["recall_at_10"] == doctest::Approx(popular));
    CHECK(test["recall_at_10"] > 0.2);
  }
}

TEST_CASE_FIXTURE(Shop, "--time puts events in order, and each is trained once in a pass") {
  output("(head -n 1 train.csv; tail -n +2 train.csv | tac) > reversed.csv");
  const std::string flags = "--model retrieval --dim 8 --passes 2 --train ";
  CHECK(digest(flags + "reversed.csv --time time") == digest(flags + "train.csv"));
  CHECK(digest(flags + "reversed.csv") != digest(flags + "train.csv"));
  CHECK(json("troupe train " + flags + "train.csv")["records_trained"] == 44000);
}

TEST_CASE_FIXTURE(Shop, "eval with --past gives the test's scores, as do rows with histories") {
  const Json test = json("troupe train --threads 1 --output m " + job("sasrec --passes 2"))["test"];
  CHECK(json("troupe eval m --data test.csv --past train.csv valid.csv") == test);
  CHECK(log_of("troupe eval m --data test.csv") == Has{"--past"});

  output(kAddHistories + std::string(R"( all.csv > rows.csv
    head -n 22001 rows.csv > train.csv; (head -n 1 rows.csv; tail -n 1000 rows.csv) > test.csv)"));
  const Json own = json(
      "troupe train --model retrieval --dim 16 --history had --train train.csv --test test.csv");
  CHECK(own["test"]["popularity"] == test["popularity"]);
  CHECK(own["test"]["recall_at_10"] > 0.2);
}

TEST_CASE_FIXTURE(Shop,
                  "a recommender has the same bits on a cluster as on one thread in sync mode") {
  const std::string flags = job("sasrec --passes 1 --mode sync --item-features aisle");
  const Json here = json("troupe train --threads 1 " + flags);
  const Json there = json("troupe launch --shards 2 --trainers 2 " + flags);
  CHECK(there["model_digest"] == here["model_digest"]);
  CHECK(there["test"] == here["test"]);
}

TEST_CASE_FIXTURE(Shop, "a killed recommender resumes, and leaves no histories behind") {
  const std::string flags = "--model retrieval --dim 16 --passes 30 --train train.csv --mode sync";
  output("troupe train " + flags + R"( --state state --checkpoint-every 0.01 2> first.log &
    until grep -q 'pass 2 of' first.log; do sleep 0.01; done; kill -9 $!; wait || true)");
  const Result resumed = run("troupe train " + flags + " --state state --json");
  CHECK(resumed.err == Has{"resuming"});
  CHECK(Json::parse(resumed.out)["model_digest"] == digest(flags));
  CHECK(output("find . -name 'histories-*'").empty());
}

TEST_CASE_FIXTURE(Shop, "the files of a state folder are not taken for data beside them") {
  output(R"(mkdir day; mv train.csv day
    troupe train --model retrieval --dim 4 --passes 1 --train day --state day --output m
    mkdir day/spool; echo 'not a row' | tee day/{histories-train-1,trained.txt,spool/1})");
  CHECK(output("ls day") == Has{"published\n"});
  CHECK(json("troupe train --model retrieval --dim 4 --passes 1 --train day")["records_trained"] ==
        22000);
}

TEST_CASE_FIXTURE(Shop, "a user whose features and items are all new gets the most popular item") {
  output("troupe train --model retrieval --user-features user --train train.csv --output m");
  CHECK(printed("printf 'user,item\\nnew,unknown\\n' | troupe recommend m --data - --top-k 1 | cut "
                "-f 2") ==
        printed("cut -d, -f2 train.csv | sort | uniq -c | sort -n | awk 'END { print $2 }'"));
}

TEST_CASE_FIXTURE(Shop, "faults in a log of events are named") {
  const std::string train = "troupe train --model retrieval --passes 1 --train ";
  CHECK(error(train + "train.csv --user who", 2) == Has{R"(no column "who" for --user)"});
  CHECK(error(train + "train.csv --time aisle") == Has{R"(train.csv:2: column "aisle")"});
  output("echo u1,,pets,2024-05-05T00:00:00 >> train.csv");
  CHECK(error(train + "train.csv") == Has{"train.csv:22002: the row has no item"});
  const Json skipping = json(train + "train.csv --max-bad-rows 1 --output m");
  CHECK(skipping["records_trained"] == 22000);
  CHECK(skipping["bad_rows"] == 1);
  CHECK(read("m/_bad_rows.txt") == Has{"u1,,pets"});
  CHECK(error("troupe train --model din --label aisle --train train.csv", 2) == Has{"--history"});
}

TEST_CASE_FIXTURE(Workspace, "a history has the ids of its items, however its list is written") {
  const auto counts_with = [&](const std::string& history, const std::string& more) {
    write("rows.csv", "label,item,had\n1,7," + history + "\n0,8,\n");
    output("troupe train --model lr --history had --train rows.csv --output m " + more);
    return output("troupe export m --to counts --names | sort");
  };
  const std::string expected = "item=7\t2\nitem=8\t2\nitem=9\t1\n";
  CHECK(counts_with("7 8 9", "") == expected);
  CHECK(counts_with("\"['7', '8', '9']\"", "") == expected);
  CHECK(counts_with("[7 8 9]", "") == expected);
  CHECK(counts_with("7|8|9", "--list-separator '|'") == expected);
}

}  // namespace troupe::test
