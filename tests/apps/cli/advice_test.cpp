#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "files of one label each draw a warning and rare clicks do not") {
  write("all", WordRows(4000).text);
  output("grep '1$' all > yes; grep '0$' all > no; head -n 3 yes | cat - no > rare");
  const std::string train = "troupe train --model lr --feed feed --train ";
  CHECK(run(train + "yes no").err == Has{"sorted or split by label"});
  CHECK(run(train + "rare all --log-level warn").err.empty());
}

TEST_CASE_FIXTURE(Workspace, "slots that share ids draw a warning whose advice works") {
  write("feed", R"(multi_slot_desc { slots { name: "user" type: "uint64" is_used: true }
    slots { name: "item" type: "uint64" is_used: true } slots { name: "click" type: "uint64" } })");
  std::string rows;
  for (int i = 0; i < 5000; ++i) {
    rows += fmt::format("1 {} 1 {} 1 {:d}\n", i % 10, i / 10 % 10, i % 10 > i / 10 % 10);
  }
  write("data", rows);
  const std::string train = "troupe train --model lr --feed feed --train data --test data ";
  const std::string advice = "--set layer.ids.embedding.separate_slots=true";
  CHECK(run(train).err == Has{advice});
  CHECK(json(train + advice)["test"]["auc"] > 0.99);
  CHECK(run(train + advice + " --log-level warn").err.empty());
}

TEST_CASE_FIXTURE(Workspace, "a loss that is huge but finite draws a warning") {
  write("data", criteo_rows(1000));
  CHECK(run("troupe train --model lr --format criteo --train data --optimizer sgd --lr 1e6").err ==
        Has{"training has diverged"});
}

TEST_CASE_FIXTURE(Workspace, "a pass that an earlier job saved draws a warning") {
  write("data", WordRows(10).text);
  const std::string train =
      "troupe train --model lr --feed feed --train data --output m --save-every-pass ";
  CHECK(run(train + "--passes 2 --log-level warn").err.empty());
  CHECK(run(train).err == Has{"m/pass-2 is from an earlier job"});
}

}  // namespace troupe::test
