#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "files of one label each draw a warning and rare clicks do not") {
  write("all", WordRows(4000).text);
  output("grep '1$' all > yes; grep '0$' all > no; head -n 3 yes | cat - no > rare");
  const std::string train = "troupe train --model lr --batch-size 32 --feed feed --train ";
  CHECK(log_of(train + "yes no") == Has{"sorted or split by label"});
  CHECK(log_of(train + "rare all --log-level warn").empty());
}

TEST_CASE_FIXTURE(Workspace, "slots that share ids draw a warning whose advice works") {
  write("feed", R"(multi_slot_desc { slots { name: "user" type: "uint64" is_used: true }
    slots { name: "item" type: "uint64" is_used: true } slots { name: "click" type: "uint64" } })");
  std::string rows;
  for (int i = 0; i < 5000; ++i) {
    rows += fmt::format("1 {} 1 {} 1 {:d}\n", i % 10, i / 10 % 10, i % 10 > i / 10 % 10);
  }
  write("data", rows);
  const std::string train =
      "troupe train --model lr --batch-size 32 --feed feed --train data --test data ";
  const std::string advice = "--set layer.ids.embedding.separate_slots=true";
  CHECK(log_of(train) == Has{advice});
  CHECK(json(train + advice)["test"]["auc"] > 0.99);
  CHECK(log_of(train + advice + " --log-level warn").empty());
}

TEST_CASE_FIXTURE(Workspace, "a loss that is huge but finite draws a warning") {
  write("data", criteo_rows(1000));
  CHECK(log_of("troupe train --model lr --format criteo --train data --optimizer sgd --lr 1e6") ==
        Has{"training has diverged"});
}

TEST_CASE_FIXTURE(Workspace, "a pass that an earlier job saved draws a warning") {
  write("data", WordRows(10).text);
  const std::string train =
      "troupe train --model lr --feed feed --train data --output m --save-every-pass ";
  CHECK(log_of(train + "--passes 2 --log-level warn").empty());
  CHECK(log_of(train) == Has{"m/pass-2 is from an earlier job"});
}

}  // namespace troupe::test
