// These tests run the commands on text files as other programs have saved them.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "a file gives the same model however it is packed or encoded") {
  write("rows.svm", libsvm_rows(300));
  output(R"(bzip2 -1 -k rows.svm; xz -0 -k rows.svm; echo notes > README
    head -n 99 rows.svm | head -c -1 > a; tail -n +100 rows.svm > b
    zip -q rows.svm.zip README a b; tar -czf rows.svm.tar.gz README a b
    iconv -t UTF-16 rows.svm > wide.svm; tr '\n' '\r' < rows.svm > mac.svm)");
  const std::string flags = "--model lr --batch-size 8 --learning-rate 0.1 --passes 1 --train ";
  const std::string plain = digest(flags + "rows.svm --output m");
  const std::string scores = printed("troupe predict m --data rows.svm");
  for (const std::string file :
       {"rows.svm.bz2", "rows.svm.xz", "rows.svm.zip", "rows.svm.tar.gz", "wide.svm", "mac.svm"}) {
    INFO(file);
    // A plain file would be cut into many tasks of this size.
    CHECK(digest(flags + file + " --set task_bytes=1024") == plain);
    CHECK(output("cat " + file + " | troupe predict m --data -") == scores);
    CHECK(output("troupe predict m --data far:rows --list-command 'echo far:rows' --read-command "
                 "'cat " +
                 file + "'") == scores);
  }
  for (const std::string piped :
       {"rows.svm.bz2 --pipe bzcat", "rows.svm.xz --pipe xzcat",
        "wide.svm --pipe 'iconv -f UTF-16 -t UTF-8'",
        R"(rows.svm.tar.gz --pipe 'tar -xO a; echo; cat b')",
        R"(rows.svm.zip --pipe 'unzip -p "$TROUPE_FILE" a; echo; cat b')"}) {
    CHECK(output("troupe predict m --data " + piped) == scores);
  }
}

TEST_CASE_FIXTURE(Workspace,
                  "rows with several labels can be converted, trained on and predicted") {
  write("data.svm", "1,2 3:1\n2,3 4:1\n1 5:1\n");
  write("data.vw", "noun,verb | a\nverb,name | b\nnoun | c\n");
  for (const std::string file : {"data.svm", "data.vw"}) {
    const std::string flags = "--model bow --passes 50 --train ";
    output("rm -rf packed; troupe convert --to recordio --output packed --data " + file);
    const std::string trained = digest(flags + file + " --output m");
    CHECK(digest(flags + "packed") == trained);
    CHECK(digest(flags + file + " --cache cache") == trained);
    CHECK(json("troupe eval m --data " + file)["accuracy"] == 1);
    CHECK(lines("troupe predict m --data " + file).size() == 3);
  }
}

TEST_CASE_FIXTURE(Workspace, "an --ignore that matches nothing draws a warning") {
  write("a.vw", "1 |user a |item b\n0 |user c\n");
  write("a.ffm", "1 0:1:1 1:2:1\n0 0:3:1\n");
  write("slots", "click:1 user:2 item:3\nclick:0 user:3\n");
  const std::string train = "troupe train --model lr --output m --train ";
  for (const auto& [file, name] : {std::pair{"a.vw", "u"}, std::pair{"a.ffm", "1"},
                                   std::pair{"slots --format slots", "user"}}) {
    CHECK_FALSE(log_of(train + file + " --ignore " + name) == Has{"warning: --ignore"});
    CHECK(log_of(train + file + " --ignore 77") == Has{R"(--ignore "77" matches nothing)"});
  }
  output(train + "a.vw");
  CHECK(log_of("troupe predict m --data a.vw --ignore usr") == Has{R"(they have "item", "user")"});
}

TEST_CASE_FIXTURE(Workspace, "a model keeps what a letter in --ignore meant when it was trained") {
  write("a.vw", "1 |user a |item b\n0 |user c |item b\n");
  const auto distinct_scores = [&](const std::string& flags) {
    return output("troupe train --model lr --train a.vw --passes 9 --ignore u --output m " + flags +
                  " >&2; troupe predict m --data a.vw | sort -u | wc -l");
  };
  CHECK(distinct_scores("") == "1\n");
  CHECK(distinct_scores("--set input.ignore_by_initial=false") == "2\n");
}

TEST_CASE_FIXTURE(Workspace, "triples that seem to be misread draw a warning with the remedy") {
  output(R"sh(for i in {1..60}; do echo person$((i % 40)) town$((i % 30)) r$((i % 2)); done > htr
    awk '{ print $1, $3, $2 }' htr > hrt; (echo who how where; cat hrt) > named)sh");
  const std::string flags = "--model transe --format triples --passes 1 --dim 2 --train ";
  CHECK(log_of("troupe train " + flags + "htr") == Has{"pass --triple-order head,tail,relation"});
  CHECK(log_of("troupe train " + flags + "named") == Has{"named:1: \"who how where\" is read as"});
  const std::string ordered = flags + "htr --triple-order head,tail,relation";
  CHECK_FALSE(log_of("troupe train " + ordered) == Has{"warning: htr"});
  CHECK_FALSE(log_of("troupe train " + flags + "hrt") == Has{"warning: hrt"});
  CHECK(digest(ordered) == digest(flags + "hrt"));
}

TEST_CASE_FIXTURE(Workspace, "a knowledge graph in a CSV file keeps the names of its entities") {
  write("kg.csv", "head,relation,tail\nLyon,in,France\nOslo,in,Norway\n");
  output("troupe train --model transe --format csv --train kg.csv --passes 1 --dim 2 --output m");
  CHECK(output("troupe neighbours m Lyon | cut -f1 | sort | xargs") == "France Norway Oslo\n");
  CHECK(log_of("troupe train --model transe --train kg.csv --categorical head --dim 2") ==
        Has{"one id as a head and another as a tail"});
}

TEST_CASE_FIXTURE(Workspace, "saved models and Hadoop's unfinished files are not data") {
  output(R"(mkdir -p data/_temporary/0; printf 'label,x\n1,a\n0,b\n' > data/1.csv
    cp data/1.csv data/2.csv._COPYING_; cp data/1.csv data/_temporary/0/3.csv)");
  const auto rows = [&](const std::string& flags) {
    return json("troupe train --model lr --format csv --passes 1 " + flags)["records_trained"];
  };
  CHECK(rows("--train data --output data/model") == 2);
  output("cp data/1.csv data/model/scores.csv");
  CHECK(rows("--train data --output data") == 2);
  CHECK(rows("--train data") == 2);
  CHECK(rows("--train 'data/*'") == 2);
  CHECK(rows("--train data/1.csv data/*/*/*.csv") == 2);
  output("rm data/model/scores.csv");
  CHECK(error("troupe check --format csv --data data/model") == Has{"only a saved model"});
}

TEST_CASE_FIXTURE(Workspace, "a damaged file gets no hint of a format in which it does not parse") {
  std::string cells = "1";
  for (int cell = 0; cell < 37; ++cell) cells += cell < 13 ? "\t2" : "\tab12";
  write("short", cells + "\n");
  write("mixed", "1 3:1\n1 a b\n");
  write("ratings", "196\t242\t3\t8\n");
  const std::string train = "troupe train --model lr --train ";
  CHECK(error(train + "short --format criteo") == Has{"may have stripped the tabs"});
  for (const char* flags : {"short --format criteo", "mixed --format vw", "ratings --format vw"})
    CHECK_FALSE(error(train + flags) == Has{"looks like"});
}

}  // namespace troupe::test
