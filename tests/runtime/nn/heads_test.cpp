#include <cmath>

#include "tests/fixtures/layer_bench.hpp"

namespace troupe::test {
namespace {

constexpr const char* kTwoLabels = R"(input { format: "csv" labels: ["click", "spent"]
  label_scales { slot: "spent" centre: 10 spread: 2 } columns { name: "a" kind: CATEGORICAL } })";
constexpr const char* kClickHead = R"(
  layer { name: "click" input: "out" label: "click" sigmoid_cross_entropy {} })";
constexpr const char* kSpentHead = R"(
  layer { name: "spent" input: "out" label: "spent" loss_weight: 0.5 squared_error {} })";

std::string with_heads(int width, const std::string& heads) {
  return fmt::format(R"(table {{ name: "t" width: {} }}
    layer {{ name: "e" input: "a" embedding {{ table: "t" }} }}
    layer {{ name: "out" input: "e" pool {{}} }} {})",
                     width, heads);
}

/// The second record lacks `spent`, and the third lacks `click`.
constexpr const char* kPartlyLabelled = R"(records: 3 ids: [1, 2, 3] ends: [1, 2, 3]
  label_values: [1, 0.5, 0, nan, nan, -1] groups: [7, 0, 9])";

TEST_CASE("heads have the right gradients, whether they read one value or a column each") {
  for (const int width : {1, 2}) {
    Bench bench(with_heads(width, std::string(kSpentHead) + kClickHead), {}, kTwoLabels);
    bench.set_batch(kPartlyLabelled);
    bench.check_gradients();
  }
}

TEST_CASE("layers that follow a head may read that head's input") {
  Bench bench(with_heads(1, std::string(kClickHead) + R"(
    layer { name: "more" input: "out" fully_connected { width: [3, 1] activation: TANH } }
    layer { name: "spent" input: "more" label: "spent" squared_error {} })"),
              {}, kTwoLabels);
  bench.set_batch(kPartlyLabelled);
  bench.check_gradients();
}

TEST_CASE("each head predicts every record, and counts only those that have its label") {
  Bench bench(with_heads(2, std::string(kSpentHead) + kClickHead), {}, kTwoLabels);
  bench.set_batch(kPartlyLabelled);
  bench.bind(Purpose::kTest);
  std::ranges::copy(std::array<float, 6>{std::log(3.0F), 1.5, std::log(3.0F), 5, 0, 1},
                    bench.parameters["t"].begin());
  bench.forward();
  const Outcome& outcome = bench.forward();
  const std::array expected{0.75, 13.0, 0.75, 20.0, 0.5, 12.0};
  REQUIRE(outcome.predictions.values.size() == expected.size());
  for (size_t i = 0; i < expected.size(); ++i)
    CHECK(outcome.predictions.values[i] == doctest::Approx(expected.at(i)));

  REQUIRE(outcome.counts.heads_size() == 2);
  const pb::Tally& click = outcome.counts.heads(0);
  CHECK(click.label() == "click");
  CHECK(click.records() == 2);
  CHECK(click.correct() == 1);
  CHECK(click.loss() == doctest::Approx(-std::log(0.75 * 0.25)));
  CHECK(click.positive_scores_size() == 1);
  CHECK(click.negative_scores_size() == 1);
  REQUIRE(click.grouped().groups_size() == 1);
  CHECK(click.grouped().groups(0) == 7);
  const pb::Tally& spent = outcome.counts.heads(1);
  CHECK(spent.records() == 2);
  CHECK(spent.loss() == doctest::Approx(1 + 4));
  CHECK(spent.targets().absolute_errors() == doctest::Approx(1 + 2));
  CHECK(spent.targets().spread() == 2);
  CHECK(outcome.loss == doctest::Approx(click.loss() + 0.5 * 5));
}

TEST_CASE("a graph whose heads do not fit the labels is refused") {
  const auto after_click = [](const std::string& layer, int width = 1) {
    return error_of([&] { Bench(with_heads(width, kClickHead + layer), {}, kTwoLabels); });
  };
  const auto last = [&](const std::string& text) {
    return after_click(R"(layer { name: "z" )" + text + "}");
  };
  CHECK(after_click("") == Has{R"(no loss learns the label "spent")"});
  CHECK(after_click(kSpentHead, 3) == Has{"one value for each of the 2 labels"});
  CHECK(last(R"(input: "click" label: "spent" squared_error {})") ==
        Has{R"(its input "click" is a loss)"});
  CHECK(last(R"(input: "out" label: "buy" squared_error {})") == Has{"not one of --labels"});
  CHECK(last(R"(input: "out" label: "click" squared_error {})") == Has{"only one may"});
  CHECK(last(R"(input: "out" label: "spent" sigmoid_cross_entropy {})") == Has{"is a number"});
  CHECK(last(R"(input: "out" squared_error {})") == Has{"needs a label too"});
  CHECK(last(R"(input: "out" label: "spent" scale {})") == Has{"can have a label"});
  CHECK(last(R"(input: "out" scale {})") == Has{"the last layer must be a loss"});
}

}  // namespace
}  // namespace troupe::test
