// Models that earlier releases saved must keep their meaning. Never write these fixtures again.

#include "tests/fixtures/workspace.hpp"

namespace troupe::test {

TEST_CASE_FIXTURE(Workspace, "models of format version 1 score and train on as they did") {
  struct Saved {
    std::string model, data, digest;
    double loss, loss_after_one_more_pass;
  };
  const std::vector<Saved> all{{"clicks", "clicks.tsv", "010db23340963c22", 0.005532, 0.005208},
                               {"text", "text.txt", "8eca2e28875ecdf0", 0.626590, 0.571735}};
  output(R"(cp -r "$SOURCE"/tests/fixtures/format-1/* .)");
  for (const Saved& saved : all) {
    CHECK(json("troupe inspect " + saved.model)["model_digest"] == saved.digest);
    const double loss =
        json(fmt::format("troupe eval {} --data {}", saved.model, saved.data))["loss"];
    CHECK(loss == doctest::Approx(saved.loss).epsilon(1e-4));
    const double later = json(fmt::format("troupe train --init-from {0} --train {1} --test {1}",
                                          saved.model, saved.data))["test"]["loss"];
    CHECK(later == doctest::Approx(saved.loss_after_one_more_pass).epsilon(1e-4));
  }
}

}  // namespace troupe::test
