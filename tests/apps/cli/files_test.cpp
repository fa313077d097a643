#include <absl/strings/str_replace.h>

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

const std::string kWords = "--model lr --feed feed ";

}  // namespace

TEST_CASE_FIXTURE(Workspace, "untidy files give the model of the clean file in every format") {
  const std::map<std::string, std::string> formats{
      {"--feed feed", WordRows(300).text},
      {"--format criteo", criteo_rows(300)},
      {"--format libsvm", libsvm_rows(300)},
      {"--format fasttext", fasttext_rows(300)},
      {"--format csv", csv_rows(300)},
      {"--format vw", output(R"(seq 300 | awk '{ print $1 % 2, "|a", $1 % 7, "x:" $1 % 3 }')")},
      {"--format libffm", output(R"(seq 300 | awk '{ print $1 % 2, "0:" $1 ":1 1:7:" $1 % 3 }')")},
      {"--format slots", output(R"(seq 300 | awk '{ print "click:" $1 % 2, "a:" $1 % 7 }')")}};
  for (const auto& format : formats) {
    const std::string& clean = format.second;
    const auto digest_of = [&](const std::string& text) {
      write("data", text);
      return digest("--model bow --dim 4 --hidden 4 --batch-size 16 --train data " + format.first);
    };
    const std::string expected = digest_of(clean);
    INFO(format.first);
    CHECK(digest_of(absl::StrReplaceAll(clean, {{"\n", "\t\n"}})) == expected);
    CHECK(digest_of(absl::StrReplaceAll(clean, {{" ", "  "}, {"\n", " \r\n"}})) == expected);
    CHECK(digest_of("\n" + absl::StrReplaceAll(clean, {{"\n", "\n\n \t\r\n"}})) == expected);
    CHECK(digest_of(clean.substr(0, clean.size() - 1)) == expected);
    CHECK(digest_of("\xef\xbb\xbf" + clean) == expected);
    CHECK(digest_of(gzip(clean.substr(0, 999)) + gzip(clean.substr(999))) == expected);
    CHECK(digest_of(zstd(clean)) == expected);
    CHECK(digest_of(clean.substr(0, clean.rfind('\n', clean.size() - 2))) != expected);
  }
}

TEST_CASE_FIXTURE(Workspace, "the largest id and 0 are kept through training and export") {
  write("data", "2 18446744073709551615 0 1 1\n0 1 0\n");
  output("troupe train --train data --output m " + kWords);
  CHECK(output("troupe export m --to counts") == "0\t1\n18446744073709551615\t1\n");
  output("troupe train --train data --output m --padding-id 0 " + kWords);
  CHECK(output("troupe export m --to tsv | cut -f1") == "18446744073709551615\n");
}

TEST_CASE_FIXTURE(Workspace, "the first bad row is the one named although rows are shuffled") {
  write("day3/part-07", WordRows(1841).text + "12 1 2 3\n" + criteo_rows(500));
  CHECK(error("troupe train --train day3 " + kWords) ==
        "troupe: day3/part-07:1842: slot \"words\" announces 12 values, but the line ends after 3\n"
        "  to skip such rows and keep a copy of them, pass --max-bad-rows N\n");
}

TEST_CASE_FIXTURE(Workspace, "bad rows are skipped and copied only up to the allowed number") {
  const WordRows rows(100);
  write("data", "1 x 1 0\n" + rows.text + "2 7 y 1 0\n");
  const std::string train =
      "troupe train --train data --passes 2 --batch-size 1 --output m " + kWords;
  CHECK(error(train + "--max-bad-rows 1") == Has{"more than --max-bad-rows 1"});
  const Json result = json(train + "--max-bad-rows 2");
  CHECK(result["bad_rows"] == 2);
  CHECK(result["records_trained"] == 200);
  CHECK(counts("m") == rows.times(2));
  CHECK(read("m/_bad_rows.txt") == Has{"\n2 7 y 1 0\n"});
  CHECK(read("m/_bad_rows.txt") == Has{"# data:1: "});
}

TEST_CASE_FIXTURE(Workspace,
                  "a folder's empty files are skipped and its other files are not data") {
  const WordRows rows(50);
  write("day/hour-1/part-0.gz", gzip(rows.text));
  write("day/part-1", rows.text);
  write("day/part-2", "");
  write("day/part-3.gz", gzip("\n"));
  for (const char* name : {"data_feed.proto", "_SUCCESS", ".part-0.crc", "_temporary/part-9"}) {
    write(std::string("day/") + name, "not data");
  }
  for (const std::string path : {"day", "day/", "'day/*'", "day/*"}) {
    const Result result = run("troupe train --output m " + kWords + "--train " + path);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    CHECK(result.err == Has{"day/part-2: the file is empty"});
    CHECK(result.err == Has{"day/part-3.gz: the file is empty"});
    CHECK(counts("m") == rows.times(2));
  }
}

TEST_CASE_FIXTURE(Workspace, "input with nothing to train on is refused before training") {
  write("empty/a", "");
  write("empty/b", "\n\n");
  write("text", "no labels\nhere\n");
  write("data", WordRows(10).text);
  const std::string train = "troupe train --output m ";
  CHECK(error(train + kWords + "--train empty") == Has{"only empty files"});
  CHECK(error(train + kWords + "--train data 'part-*'") == Has{"part-*: no data file matches"});
  CHECK(error(train + kWords + "--train data --test gone") == Has{"gone: no such file"});
  CHECK(error(train + "--model bow --format fasttext --train text") ==
        Has{"text:1: the line has no label"});
  CHECK_FALSE(exists("m/__model__"));
}

TEST_CASE_FIXTURE(Workspace, "a test file of another format is refused before training") {
  write("data", WordRows(10).text);
  write("test", criteo_rows(3));
  const std::string message = error("troupe train --train data --test test " + kWords);
  CHECK(message.starts_with("troupe: test:1: "));
  CHECK(message == Has{"looks like criteo"});
}

TEST_CASE_FIXTURE(Workspace, "a truncated gzip file fails the job and is named") {
  const std::string whole = gzip(WordRows(50'000).text);
  write("part.gz", whole.substr(0, whole.size() - 100));
  for (const std::string pipe : {"", "--pipe cat"}) {
    CHECK(error("troupe train --train part.gz --output m " + kWords + pipe) ==
          Has{"part.gz: the compressed file is truncated"});
    CHECK_FALSE(exists("m/__model__"));
  }
}

TEST_CASE_FIXTURE(Workspace, "a float slot with no shape takes its width from the data") {
  write("feed", R"(multi_slot_desc { slots { name: "x" type: "float" is_used: true }
                                     slots { name: "y" type: "float" } })");
  std::string rows = "0 1 0\n";
  for (int i = 0; i < 500; ++i) rows += "3 1 0 0.5 1 1\n3 0 1 0.5 1 0\n";
  write("data", rows);
  for (const std::string model : {"lr", "ctr-dnn"}) {
    const Json result = json(
        "troupe train --feed feed --label y --train data --test data --output m --model " + model);
    CHECK(result["test"]["auc"] > 0.99);
    CHECK(json("troupe inspect m")["float_slots"]["x"] == 3);
  }
}

}  // namespace troupe::test
