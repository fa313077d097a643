#include <fmt/core.h>

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "a model larger than the budget is the same to every command") {
  output(
      "troupe generate clicks --rows 30000 --output clicks; head -n 3000 clicks > few; mkdir tmp");
  const std::string job =
      "--model ctr-dnn --dim 128 --hidden 8 --optimizer adam --format criteo --train clicks";
  const std::string tight = " --memory 64MiB";
  const std::string wanted = digest(job + " --output roomy");
  CHECK(digest(job + tight + " --output m --state state --checkpoint-every 0.3") == wanted);
  CHECK(digest("--init-from m --train few" + tight) == digest("--init-from roomy --train few"));
  for (const std::string command :
       {"eval m --data few --json", "predict m --data few", "export m --to counts",
        "export m --to npy", "export m --to word2vec"}) {
    INFO(command);
    const std::string sum_and_size = output("troupe " + command + " | cksum");
    CHECK_FALSE(sum_and_size.ends_with(" 0\n"));
    CHECK(output("TMPDIR=tmp troupe " + command + tight + " | cksum") == sum_and_size);
  }
  output("troupe export m --to serving --output small" + tight);
  CHECK(printed("troupe predict small --data few") == output("troupe predict m --data few"));
  CHECK(output("ls -A tmp").empty());
  const std::string sync = job + " --mode sync --batch-size 64";
  CHECK(json("troupe launch --json --trainers 2 " + sync + tight).at("model_digest") ==
        digest(sync));
}

TEST_CASE_FIXTURE(Workspace, "a job fails and saves nothing if its rows cannot go to disk") {
  output("troupe generate clicks --rows 30000 --output clicks");
  const std::string train =
      "TMPDIR=tmp troupe train --model ctr-dnn --dim 128 --hidden 8 --optimizer adam --format "
      "criteo --train clicks --threads 1 --memory 64MiB --output m ";
  // TMPDIR passes the check at the start in both cases. In the first, the pipe command then removes
  // it. In the second, a limit on the size of files stands in for a full disk.
  for (const auto& [script, cause] :
       {std::pair{train + "--pipe 'rm -rf tmp; cat'", "No such file or directory"},
        {"trap '' XFSZ; ulimit -f 200; " + train, "File too large"}}) {
    output("mkdir -p tmp");
    const std::string message = error(script, 1);
    CHECK(message == Has{"do not fit in --memory"});
    CHECK(message == Has{cause});
    CHECK(message == Has{"set TMPDIR"});
    CHECK(message.find("set TMPDIR") == message.rfind("set TMPDIR"));
    CHECK_FALSE(exists("m/__model__"));
  }
  CHECK(output("ls -A tmp").empty());
}

TEST_CASE_FIXTURE(Workspace, "a budget leaves idle the threads whose buffers do not fit in it") {
  output("troupe generate clicks --rows 20000 --output clicks");
  const std::string job =
      "troupe train --model ctr-dnn --hidden 2048 --batch-size 512 --format criteo --train clicks "
      "--threads 32 --set ramp_runs=0 --json --memory 128MiB";
  const Result result = run(job);
  REQUIRE(result.status == 0);
  CHECK(result.err == Has{"room for the buffers of only 2 of this node's 32 threads"});
  CHECK(Json::parse(result.out)["staleness"]["mean"] < 2);
}

TEST_CASE_FIXTURE(Workspace, "a budget and its folder are checked before any row needs them") {
  write("rows", "1 2 1 0\n1 3 1 1\n");
  const std::string job = "troupe train --model lr --feed feed --train rows --memory ";
  CHECK(error("TMPDIR=absent " + job + "1GiB") == Has{"set TMPDIR"});
  for (const char* enough : {"0.0625GiB", "'64 mib'", "67108864", ".5G"}) output(job + enough);
  for (const char* small : {"0.0624GiB", "64M", "67108863"})
    CHECK(error(job + small, 2) == Has{"at least 64MiB"});
  for (const char* no_size : {"0", "''", "GiB", "50%", "1e9", "1.2.3G", "1,5G", "99999999TiB"})
    CHECK(error(job + no_size, 2) == Has{"--memory must be a size such as"});
}

TEST_CASE_FIXTURE(Workspace, "passes that would admit every id draw a warning") {
  write("rows", "1 2 1 0\n1 3 1 1\n");
  const std::string job =
      "troupe train --model lr --feed feed --train rows --admit-after 3 --output m 2>&1 ";
  CHECK(output(job + "--passes 2").find("admit every id") == std::string::npos);
  CHECK(output(job + "--passes 3") == Has{"admit every id"});
  CHECK(counts("m").size() == 2);
}

TEST_CASE_FIXTURE(Workspace,
                  "daily training admits ids by their count and forgets those it has not met") {
  // Id 2 occurs once a day, and id 1 in all the other records. The remaining ids each belong to one
  // day. They occur twice, except for the day's last, which occurs once.
  for (int day = 1; day <= 3; ++day) {
    std::string rows = "1 2 1 0\n";
    for (int i = 0; i < 98; ++i) rows += fmt::format("2 1 {} 1 {}\n", 1000 * day + i / 2, i % 2);
    write(fmt::format("day{}", day), rows + fmt::format("2 1 {} 1 0\n", 1000 * day + 999));
  }
  output(
      "troupe train --model lr --feed feed --train day1 --admit-after 2 --evict-after 150 "
      "--batch-size 7 --output m");
  CHECK(counts("m").size() == 50);
  CHECK_FALSE(counts("m").contains(2));
  output(
      "for day in day2 day3; do troupe train --init-from m --train $day --set shuffle=false "
      "--output m; done");
  const Counts kept = counts("m");
  CHECK(kept.at(1) == 297);
  CHECK(kept.at(2) == 3);
  CHECK(kept.lower_bound(1000)->first == 2024);
  CHECK(kept.rbegin()->first == 3048);
  CHECK(kept.size() == 2 + 25 + 49);
}

}  // namespace troupe::test
