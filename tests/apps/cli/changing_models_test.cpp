// These tests start models from vectors, and give trained models new classes and columns.

#include "runtime/base/random.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct WordVectors : Workspace {
  WordVectors() {
    write("words.vec", "4 2\nGood 0.5 0.25\ngood 9 9\nbad -0.5 0.25\nrare 0 0.75\n");
    write("train.txt", "__label__a good film\n__label__b bad film\n");
  }
  const std::string job = "--model bow --train train.txt --lowercase --lr 0 --output m ";
};

/// In `tuesday.csv` the new columns `device` and `price` decide the label. `monday.csv` lacks them,
/// and so does `kinds.csv`, whose label has three classes. `later.csv` has them, and a new class.
struct TwoDays : Workspace {
  TwoDays() {
    std::string rows = "device,city,age,price,shop,label,kind\n";
    Random random{1};
    for (int i = 0; i < 600; ++i) {
      const uint64_t device = random.next() % 2;
      const uint64_t price = random.next() % 100;
      const uint64_t city = random.next() % 9;
      rows += fmt::format("d{},c{},{}.5,{}.5,s{},{},k{}\n", device, city, random.next() % 70, price,
                          i % 7, device == 1 && price > 30 ? 1 : 0, city % 3);
    }
    write("all.csv", rows);
    output(R"(cut -d, -f1-6 all.csv > tuesday.csv; cut -d, -f2,3,5,6 all.csv > monday.csv
              cut -d, -f2,3,5,7 all.csv > kinds.csv; sed s/k2/a/ all.csv | cut -d, -f1-5,7 > later.csv)");
  }

  void check_same_scores(const std::string& one, const std::string& other) const {
    const auto expected = lines("troupe predict " + one);
    const auto found = lines("troupe predict " + other);
    REQUIRE(found.size() == 600);
    REQUIRE(expected[0] != expected[1]);
    for (size_t i = 0; i < found.size(); ++i)
      REQUIRE(std::stod(found[i]) == doctest::Approx(std::stod(expected[i])).epsilon(1e-5));
  }
  const std::string train = "troupe train --threads 1 --passes 2 --batch-size 16 ";
};

}  // namespace

TEST_CASE_FIXTURE(WordVectors, "a model starts from vectors, on one shard or several") {
  for (const char* command : {"gzip -k words.vec; troupe train --init-vectors words.vec.gz ",
                              "troupe train --init-from words.vec ",
                              "troupe launch --shards 3 --init-vectors words.vec "}) {
    output(command + job);
    CHECK(output("troupe export m --to tsv | grep -v film | sort") ==
          "bad\t-0.5\t0.25\ngood\t0.5\t0.25\nrare\t0\t0.75\n");
  }
}

TEST_CASE_FIXTURE(WordVectors, "vectors that do not fit the job are refused with a remedy") {
  const std::string start = "troupe train --init-vectors words.vec " + job;
  CHECK(error(start + "--dim 4", 2) == Has{"pass --dim 2"});
  CHECK(error(start + "--set init_vectors_table=none", 2) == Has{R"(has no table "none")"});
  output(start);
  CHECK(error(start + "--init-from m", 2) == Has{"--init-vectors is for a new model"});
  write("clicks.csv", "city,label\nrome,1\noslo,0\n");
  CHECK(log_of("troupe train --model fm --train clicks.csv --init-vectors words.vec") ==
        Has{"name each vector COLUMN=VALUE"});
}

TEST_CASE_FIXTURE(TwoDays, "a table's exported vectors start another model, as do items' vectors") {
  output(train + "--model fm --train monday.csv --output m");
  const std::string rows = printed("troupe export m --to tsv --names");
  for (const char* form : {"npy", "npy --names", "word2vec --names", "tsv"}) {
    output(fmt::format("troupe export m --output v --to {}", form));
    output(train + "--model fm --train monday.csv --init-vectors v --lr 0 --seed 5 --output n");
    CHECK(output("troupe export n --to tsv --names") == rows);
  }
  write("items", "s3 1 2\n");
  output(train +
         "--model fm --train monday.csv --item shop --init-vectors items --lr 0 --output n");
  CHECK(output("troupe export n --to tsv --names | grep s3") == "shop=s3\t1\t2\n");
}

TEST_CASE_FIXTURE(TwoDays, "a model that gains columns first predicts as it did, and then learns") {
  for (const std::string model : {"lr", "fm", "deepfm", "tabular", "dcn", "ffm", "ctr-dnn"}) {
    CAPTURE(model);
    output(train + "--train monday.csv --cross city:shop --output m --model " + model);
    CHECK(log_of(train + "--init-from m --train tuesday.csv --lr 0 --output grown") ==
          Has{R"(gains the columns "device", "price")"});
    // The random first rows of new ids take part in a factorisation machine's pairs.
    const std::string data = model.ends_with("fm") ? "monday.csv" : "tuesday.csv";
    check_same_scores("m --data monday.csv", "grown --data " + data);
    CHECK(json(train +
               "--init-from m --train tuesday.csv --test tuesday.csv --passes 6")["test"]["auc"] >
          0.9);
  }
}

TEST_CASE_FIXTURE(TwoDays, "a model that had no numbers gains one") {
  output("cut -d, -f1,3,4 monday.csv > names.csv");
  output(train + "--model ctr-dnn --train names.csv --output m");
  CHECK(log_of(train + "--init-from m --train monday.csv --lr 0 --output grown") ==
        Has{R"(gains the column "age")"});
  check_same_scores("m --data monday.csv", "grown --data monday.csv");
}

TEST_CASE_FIXTURE(TwoDays, "flags decide about a new column, and the model remembers them") {
  output(train + "--model lr --train monday.csv --output m");
  output(train +
         "--init-from m --train tuesday.csv --ignore device --categorical price --output m");
  CHECK(log_of(train + "--init-from m --train tuesday.csv --output m").find("gains") ==
        std::string::npos);
  CHECK(output("troupe export m --to counts --names | cut -d= -f1 | sort -u") ==
        "city\nprice\nshop\n");
}

TEST_CASE_FIXTURE(TwoDays, "a column that would move another between towers is left out") {
  output(train + "--model two-tower --train monday.csv --output m");
  CHECK(log_of(train + "--init-from m --train tuesday.csv --lr 0 --output grown") ==
        Has{R"(would no longer read "shop")"});
  check_same_scores("m --data monday.csv", "grown --data monday.csv");
}

TEST_CASE_FIXTURE(TwoDays, "a new class leaves the odds between the old ones as they were") {
  const auto odds = [&](const std::string& model) {
    return std::stod(printed("troupe predict --data kinds.csv --top-k 4 " + model + R"( |
      awk '{ for (i = 1; i < NF; i += 2) p[$i] = $(i + 1); sum += log(p["k0"] / p["k2"]) ^ 2 }
           END { print sum }')"));
  };
  for (const std::string model : {"lr", "fm", "tabular"}) {
    CAPTURE(model);
    output(train + "--train kinds.csv --label kind --output m --model " + model);
    CHECK(log_of(train + "--init-from m --train later.csv --lr 0 --output grown") ==
          Has{R"(gains the class "a")"});
    CHECK(odds("grown") == doctest::Approx(odds("m")).epsilon(1e-3));
    CHECK(json(train +
               "--init-from m --train later.csv --test later.csv --passes 10")["test"]["accuracy"] >
          0.95);
  }
}

TEST_CASE_FIXTURE(TwoDays,
                  "a model grows to the same bits on several shards, and when it resumes") {
  output(train + "--model deepfm --train kinds.csv --label kind --dense-optimizer adam --output m");
  const std::string job =
      "--init-from m --train later.csv --categorical device --mode sync --passes 9";
  const std::string expected = digest(job + " --pipe cat");
  CHECK(json("troupe launch --shards 3 --pipe cat " + job)["model_digest"] == expected);

  // The job stalls at the sixth read of its input, for as long as the file `hold` exists.
  write("gate", R"(echo >> reads
                   while [ -e hold ] && (($(wc -l < reads) > 5)); do sleep 0.02; done; cat)");
  const std::string resumable = "troupe train " + job + " --pipe 'bash gate' --state s --output n";
  output("touch hold reads; " + resumable + R"( 2> job.log &
    await awk 'END { exit NR < 6 }' reads; kill -TERM $!; fails wait $!; rm hold)");
  CHECK(log_of(resumable) == Has{"resuming from a checkpoint: pass"});
  CHECK(json("troupe inspect n")["model_digest"] == expected);
}

}  // namespace troupe::test
