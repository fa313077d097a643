#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "the tutorial's commands run") {
  const std::string printed = output(R"(
    sed -n '/^```sh$/,/^```$/ { /^```/d; p }' "$SOURCE/docs/tutorial.md" > tutorial
    bash -e -o pipefail tutorial)");
  CHECK(printed == Has{"\n__label__good\t0."});
  CHECK(lines("cat scores.txt").size() == 10'000);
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
