#include <cmath>

#include "tests/fixtures/instruction_sets.hpp"
#include "tests/fixtures/layer_bench.hpp"

namespace troupe::test {
namespace {

/// Three records whose id slots have 3, 0 and 19 ids in all. The last fills more than one vector.
constexpr const char* kUnevenRecords = R"(records: 3 ends: [2, 3, 3, 3, 12, 22] labels: [1, 0, 0]
  ids: [1, 2, 3, 4, 1, 5, 6, 2, 7, 3, 3, 8, 9, 1, 10, 11, 12, 13, 14, 15, 16, 17]
  floats: [0.5, -1, 2, 1.5, 0.25, 0, 0.5, 1, -0.75])";

/// Returns a graph in which `layers` turn the embedding "e" into the sequence "s".
std::string around_sequence(int width, const std::string& layers) {
  return fmt::format(R"(table {{ name: "t" width: {} }}
    layer {{ name: "e" input: "@ids" embedding {{ table: "t" }} }} {}
    layer {{ name: "bent" input: "s" fully_connected {{ width: 3 activation: TANH }} }}
    layer {{ name: "p" input: "bent" pool {{ kind: MEAN }} }})",
                     width, layers) +
         ending("p");
}

std::string one_sequence_layer(int width, const std::string& kind) {
  return around_sequence(width, R"(layer { name: "s" input: "e" )" + kind + "}");
}

void check_uneven_gradients(const std::string& graph) {
  INFO(graph);
  on_each_instruction_set([&] {
    Bench bench(graph);
    bench.set_batch(kUnevenRecords);
    bench.check_gradients();
  });
}

void check_all_near(const std::vector<float>& found, const std::vector<double>& expected) {
  REQUIRE(found.size() == expected.size());
  for (size_t i = 0; i < found.size(); ++i)
    CHECK(found[i] == doctest::Approx(expected[i]).epsilon(1e-4));
}

TEST_CASE("the layers for attention over a sequence have the right gradients") {
  for (const int width : {4, 38}) {
    for (const char* kind :
         {"softmax {}", "layer_norm {}", "normalise {}", "position { length: 4 }", "attention {}",
          "attention { heads: 2 causal: true }", "fully_connected { same_width: true }"}) {
      check_uneven_gradients(one_sequence_layer(width, kind));
    }
  }
}

TEST_CASE("the layers for attention add to the gradient of an input that has another reader") {
  for (const char* kind : {"softmax {}", "layer_norm {}", "normalise {}", "position { length: 4 }",
                           "attention {}", "dropout { rate: 0.3 }"}) {
    check_uneven_gradients(around_sequence(18, fmt::format(R"(layer {{ name: "a" input: "e" {} }}
      layer {{ name: "s" input: ["e", "a"] add {{}} }})",
                                                           kind)));
  }
}

TEST_CASE("softmax, layer_norm and normalise have the right gradients on vectors") {
  for (const char* kind : {"softmax {}", "layer_norm {}", "normalise {}"})
    check_gradients(pooled(19) + R"(layer { name: "v" input: "p" )" + kind + "}" + ending("v"));
}

TEST_CASE("a repeated vector can weigh the rows of a sequence") {
  check_uneven_gradients(pooled(5, "kind: MEAN", R"("a")") + R"(
    layer { name: "h" input: "b" embedding { table: "t" } }
    layer { name: "r" input: ["p", "h"] repeat {} }
    layer { name: "m" input: ["r", "h"] multiply {} }
    layer { name: "w" input: "m" fully_connected { width: 1 activation: TANH } }
    layer { name: "sum" input: ["h", "w"] pool {} })" +
                         ending("sum"));
}

TEST_CASE("a sequence that only gives repeat its length gets no gradient") {
  Bench bench(around_sequence(2, R"(layer { name: "s" input: ["x", "e"] repeat {} })"));
  bench.bind();
  check_all_near(bench.values_of("s"),
                 {0.5, -1, 0.5, -1, 0.5, -1, 0.5, -1, 1.5, 0.25, 0.5, 1, 0.5, 1});
  const std::vector<float> gradients = bench.gradients()["t"];
  CHECK(gradients == std::vector<float>(8, 0));
}

TEST_CASE("softmax over a sequence makes each column of each record add up to 1") {
  Bench bench(one_sequence_layer(2, "softmax {}"));
  bench.set_batch("records: 2 ids: [1, 2, 3] ends: [1, 2, 3, 3] labels: [0, 1]");
  bench.bind();
  std::ranges::copy(std::array{0.0F, 1.0F}, bench.row("t", 1).begin());
  std::ranges::copy(std::array{std::log(3.0F), 1.0F}, bench.row("t", 2).begin());
  check_all_near(bench.values_of("s"), {0.25, 0.5, 0.75, 0.5, 1, 1});
}

TEST_CASE("position counts from the end, and the oldest rows share its last vector") {
  Bench bench(one_sequence_layer(1, "position { length: 2 }"));
  bench.set_batch("records: 2 ids: [1, 1, 1, 1] ends: [3, 3, 4, 4] labels: [0, 1]");
  bench.bind();
  bench.row("t", 1)[0] = 100;
  std::ranges::copy(std::array{1.0F, 2.0F}, bench.parameters["s.weights"].begin());
  check_all_near(bench.values_of("s"), {102, 102, 101, 101});
}

TEST_CASE("each head of attention averages the values by the softmax of its own scores") {
  for (const bool causal : {false, true}) {
    Bench bench(one_sequence_layer(2, fmt::format("attention {{ heads: 2 causal: {} }}", causal)));
    bench.set_batch("records: 1 ids: [1, 2] ends: [2, 2] labels: [0]");
    bench.bind();
    std::ranges::copy(std::array{1.0F, 0.0F}, bench.row("t", 1).begin());
    std::ranges::copy(std::array{2.0F, 3.0F}, bench.row("t", 2).begin());
    // All four projections leave the rows as they are.
    std::ranges::copy(std::array<float, 12>{1, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1},
                      bench.parameters["s.qkv.weights"].begin());
    std::ranges::copy(std::array<float, 4>{1, 0, 0, 1}, bench.parameters["s.out.weights"].begin());
    for (const char* bias : {"s.qkv.bias", "s.out.bias"})
      std::ranges::fill(bench.parameters[bias], 0.0F);
    const auto mean = [](double query, double a, double b) {
      return (a * std::exp(query * a) + b * std::exp(query * b)) /
             (std::exp(query * a) + std::exp(query * b));
    };
    check_all_near(bench.values_of("s"), {causal ? 1 : mean(1, 1, 2), causal ? 0 : mean(0, 0, 3),
                                          mean(2, 1, 2), mean(3, 0, 3)});
  }
}

std::string field_aware(const std::string& settings) {
  return R"(table { name: "t" width: 3 per_field: true } table { name: "u" width: 3 per_field: true }
    layer { name: "e" input: "@ids" embedding { table: "t" } }
    layer { name: "b" input: "@floats" embedding { table: "u" bucket_floats: true } }
    layer { name: "slots" input: "e" pool { per_slot: true } }
    layer { name: "ranges" input: "b" pool { per_slot: true } }
    layer { name: "all" input: ["slots", "ranges"] concat {} }
    layer { name: "pairs" input: "all" field_interaction { )" +
         settings + "} }" + ending("pairs");
}

TEST_CASE("field_interaction pairs each field's vector for another with that one's vector for it") {
  check_gradients(field_aware(""));
  check_gradients(field_aware("per_dimension: true"));
  Bench bench(field_aware(""));
  bench.bind();
  CHECK(bench.row("t", 7).size() == 15);
  const std::vector<float> x = bench.values_of("all");
  std::vector<double> expected(3);
  for (size_t at = 0; at < x.size(); ++at) {
    const size_t record = at / 75;
    const size_t f = at / 15 % 5;
    const size_t g = at / 3 % 5;
    if (f != g) expected[record] += 0.5 * x[at] * x[record * 75 + g * 15 + f * 3 + at % 3];
  }
  check_all_near(bench.values_of("pairs"), expected);
}

TEST_CASE("an embedding weighs the items of a history after it has cut them to the last few") {
  const auto sums = [](const std::string& input, const std::string& settings) {
    Bench bench(fmt::format(R"(table {{ name: "t" width: 1 }}
      layer {{ name: "e" input: "{}" embedding {{ table: "t" {} }} }}
      layer {{ name: "p" input: "e" pool {{}} }})",
                            input, settings) +
                    ending("p"),
                {},
                R"(input { format: "csv" item: "item" history: "had"
        columns { name: "item" kind: CATEGORICAL } columns { name: "had" kind: CATEGORICAL } })");
    bench.set_batch("records: 2 ids: [100, 1, 2, 4, 8, 100] ends: [1, 5, 6, 6] labels: [0, 1]");
    bench.bind();
    for (const uint64_t id : {4, 8}) bench.row("t", id)[0] = static_cast<float>(id);
    if (!settings.starts_with("last")) {
      for (const uint64_t id : {1, 2}) bench.row("t", id)[0] = static_cast<float>(id);
    }
    if (input == "@ids") bench.row("t", 100)[0] = 100;
    return bench.values_of("p");
  };
  check_all_near(sums("@history", ""), {15.0 / 2, 0});
  check_all_near(sums("@ids", ""), {100 + 15.0 / 2, 100});
  check_all_near(sums("@ids", "history_decay: 1"), {115, 100});
  check_all_near(sums("@history", "last: 2"), {12 / std::sqrt(2), 0});
  check_all_near(sums("@ids", "last: 2 history_decay: 0.5"), {110, 100});
}

TEST_CASE("the layers for recommenders say what is wrong with their inputs") {
  CHECK(refusal_of(one_sequence_layer(4, "attention { heads: 3 }")) ==
        Has{"does not divide into 3 heads"});
  CHECK(refusal_of(one_sequence_layer(4, "position {}")) == Has{"its length"});
  CHECK(refusal_of(one_sequence_layer(4, "fully_connected { same_width: true width: 2 }")) ==
        Has{"same_width replaces"});
  CHECK(refusal_of(pooled(4, "", R"("@history")") + ending("p")) ==
        Has{"pass --item COLUMN and --history COLUMN"});
  CHECK(refusal_of(pooled(4, "", R"("a", "@item_features")") + ending("p")) == "no error");
  const auto after_pool = [](const std::string& layer) {
    return refusal_of(pooled(4) + R"(layer { name: "odd" )" + layer + "}" + ending("odd"));
  };
  CHECK(after_pool(R"(input: "p" field_interaction {})") == Has{"5 x 5 vectors"});
  CHECK(after_pool(R"(input: "p" attention {})") == Has{"or a sequence made of one"});
  CHECK(after_pool(R"(input: ["p", "p"] repeat {})") == Has{"or a sequence made of one"});
  CHECK(after_pool(R"(input: ["e", "e"] pool {})") == Has{"must have width 1, not 4"});
  CHECK(after_pool(R"(input: ["e", "e"] pool { kind: MAX })") == Has{"only with kind SUM"});
}

}  // namespace
}  // namespace troupe::test
