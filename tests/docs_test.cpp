#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

/// Returns a script that runs the shell blocks of a Markdown page.
std::string commands_of(const std::string& page) {
  return R"(sed -n '/^```sh$/,/^```$/ { /^```/d; p }' "$SOURCE/)" + page +
         "\" > commands; bash -e -o pipefail commands";
}

TEST_CASE_FIXTURE(Workspace, "the README's commands run") {
  // `./run test` has already built troupe and started this test. So the README's ./run gets an
  // empty list of packages, and stand-ins for cmake and ctest. Its micromamba fails, since these
  // commands must need Debian's packages alone.
  output(R"(
    mkdir build config tools; ln -s /bin/false tools/micromamba
    touch config/debian-packages.txt; cp "$SOURCE/run" .
    ln -s "$BUILD/troupe" build; ln -s /bin/true tools/cmake; ln -s /bin/true tools/ctest)");
  CHECK(output("PATH=$PWD/tools:$PATH; " + commands_of("README.md")) == Has{"\ntest AUC 0.7"});
  CHECK(lines("cat build/demo/scores.txt").size() == 50'000);
}

TEST_CASE_FIXTURE(Workspace, "the tutorial's commands run") {
  const std::string printed = output(commands_of("docs/tutorial.md"));
  CHECK(printed == Has{"\n__label__good\t0."});
  CHECK(lines("cat scores.txt").size() == 10'000);
}

TEST_CASE_FIXTURE(Workspace, "the commands of the page on tables run") {
  const std::string printed = output(commands_of("docs/tables.md"));
  CHECK(printed == Has{"chosen   --model tabular"});
  CHECK(printed == Has{"\nsupport_calls "});
}

TEST_CASE_FIXTURE(Workspace, "the commands of the page on recommenders run") {
  CHECK(output(commands_of("docs/recommenders.md")) == Has{"\nada\tcamp-"});
  CHECK(lines("cat top-ten.tsv").size() == 20'000);
}

TEST_CASE_FIXTURE(Workspace, "the commands of the page on serving run") {
  // The page's ports may be in use on the usual address.
  output("sed s/127.0.0.1/" + own_loopback_host() + R"(/g "$SOURCE/docs/serving.md" > page.md)");
  const std::string printed = output("export no_proxy='*' SOURCE=$PWD; " + commands_of("page.md"));
  CHECK(printed == Has{R"({"predictions":[0.)"});
  CHECK(printed == Has{R"({"error":"row 2)"});
  CHECK(printed == Has{R"({"recommendations":[[{"item":"camp-)"});
  CHECK(printed == Has{R"({"neighbours":[[{"word":"item=)"});
}

TEST_CASE_FIXTURE(Workspace, "the commands of the page on table files run") {
  CHECK(output(commands_of("docs/table-files.md")) == Has{"rows          3\n"});
}

TEST_CASE_FIXTURE(Workspace, "the commands of the page on models that change run") {
  const std::string log = log_of(commands_of("docs/changing-models.md"));
  CHECK(log == Has{R"(gains the class "__label__c")"});
  CHECK(log == Has{R"(gains the column "device")"});
}

TEST_CASE_FIXTURE(Workspace, "on the page on streams, new events change the server's answer") {
  // The page's port may be in use on the usual address.
  output("sed s/127.0.0.1/" + own_loopback_host() + R"(/g "$SOURCE/docs/streams.md" > page.md)");
  const std::string printed = output("export no_proxy='*' SOURCE=$PWD; " + commands_of("page.md"));
  write("printed", printed);
  const auto answers = lines("grep predictions printed");
  REQUIRE(answers.size() == 2);
  CHECK(Json::parse(answers[0])["predictions"][0] >= 0.7);
  CHECK(Json::parse(answers[1])["predictions"][0] < 0.3);
  CHECK(printed == Has{"trained  100,000 records"});
  CHECK(printed == Has{"trained  20,000 records"});
}

TEST_CASE_FIXTURE(Workspace, "the example job and the example graph train") {
  write("train.tsv", criteo_rows(100));
  write("test.tsv", criteo_rows(50));
  CHECK(json(R"(troupe train --job "$SOURCE/config/jobs/clicks.txtpb")")["test"]["records"] == 50);

  output(R"(sed -n '/^table /,/^defaults /p' "$SOURCE/docs/graphs.md" > graph)");
  write("feed", R"(multi_slot_desc { slots { name: "user" type: "uint64" }
    slots { name: "item" type: "uint64" } slots { name: "click" type: "uint64" } })");
  write("data", "1 7 2 7 8 1 1\n");
  output("troupe train --model graph --feed feed --use-slots user,item --train data --output m");
  CHECK(counts("m --table users") == Counts{{7, 1}});
  CHECK(counts("m --table items") == Counts{{7, 1}, {8, 1}});
}

}  // namespace troupe::test
