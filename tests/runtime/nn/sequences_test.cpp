#include <cmath>

#include "tests/fixtures/layer_bench.hpp"

namespace troupe::test {
namespace {

using Doubles = std::vector<double>;

/// A batch of six records, which have 3, 0, 5, 1, 3 and 2 ids.
constexpr const char* kSentences = R"(records: 6 ids: [1, 2, 3, 4, 1, 5, 6, 2, 7, 3, 3, 8, 9, 1]
  ends: [3, 3, 3, 3, 8, 8, 9, 9, 12, 12, 13, 14] labels: [1, 0, 1, 1, 0, 0])";

std::string over_words(int width, const std::string& kind, const std::string& pool = "MEAN") {
  return fmt::format(R"(table {{ name: "t" width: {} }}
    layer {{ name: "e" input: "@ids" embedding {{ table: "t" }} }}
    layer {{ name: "s" input: "e" {} }}
    layer {{ name: "p" input: "s" pool {{ kind: {} }} }})",
                     width, kind, pool) +
         ending("p");
}

/// Adds the product of `x` and the matrix `weights` to `sums`, in the columns [first, last).
void add_product(const Doubles& x, const std::vector<float>& weights, Doubles& sums,
                 size_t first = 0, size_t last = SIZE_MAX) {
  for (size_t i = 0; i < x.size(); ++i) {
    for (size_t j = first; j < std::min(last, sums.size()); ++j)
      sums[j] += x[i] * weights[i * sums.size() + j];
  }
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Checks the outputs of layer "s" for the third record against a reference. For each of the
/// record's ids, in `order`, `step(gates, state)` gets the input's part of the gates and updates
/// the state.
template <class Step>
void check_recurrence(Bench& bench, size_t width, const std::vector<size_t>& order, Step step) {
  constexpr std::array<uint64_t, 5> kIds{4, 1, 5, 6, 2};
  bench.set_batch(kSentences);
  bench.bind();
  const std::vector<float> outputs = bench.values_of("s");
  Doubles state(width);
  for (const size_t place : order) {
    Doubles gates(bench.parameters["s.bias"].begin(), bench.parameters["s.bias"].end());
    const std::span<float> row = bench.row("t", kIds[place]);
    add_product({row.begin(), row.end()}, bench.parameters["s.weights"], gates);
    step(gates, state);
    for (size_t i = 0; i < width; ++i)
      CHECK(outputs[(3 + place) * width + i] == doctest::Approx(state[i]));
  }
}

}  // namespace

TEST_CASE("sequence layers' gradients agree with finite differences") {
  for (const char* kind :
       {"convolution { width: 5 activation: TANH }", "convolution { width: 5 window: 4 }",
        "lstm { width: 3 }", "lstm { width: 19 peepholes: true reverse: true }",
        "gru { width: 3 reverse: true }", "gru { width: 35 }", "fully_connected { width: 4 }"}) {
    check_gradients(over_words(6, kind));
    Bench bench(over_words(6, kind, "SUM"));
    bench.set_batch(kSentences);
    bench.check_gradients();
  }
  check_gradients(over_words(6, "gru { width: 3 }", "LAST"));
  check_gradients(over_words(21, "activation {}", "MAX"));
  check_gradients(R"(table { name: "t" width: 4 }
    layer { name: "e" input: "@ids" embedding { table: "t" } }
    layer { name: "on" input: "e" lstm { width: 3 } }
    layer { name: "back" input: "e" lstm { width: 3 reverse: true } shares: "on" }
    layer { name: "both" input: ["on", "back", "e"] concat {} }
    layer { name: "p" input: "both" pool {} })" +
                  ending("p"));
}

TEST_CASE("an LSTM follows its formulas") {
  constexpr size_t kWidth = 21;
  Bench bench(over_words(3, "lstm { width: 21 peepholes: true }"));
  Doubles memory(kWidth);
  check_recurrence(bench, kWidth, {0, 1, 2, 3, 4}, [&](Doubles& gates, Doubles& state) {
    add_product(state, bench.parameters["s.recurrent"], gates);
    for (size_t i = 0; i < kWidth; ++i) {
      const auto gate = [&](size_t n) {
        return logistic(gates[n * kWidth + i] +
                        bench.parameters["s.peepholes"][(n - 1) * kWidth + i] * memory[i]);
      };
      memory[i] = std::tanh(gates[i]) * gate(1) + memory[i] * gate(2);
      state[i] = gate(3) * std::tanh(memory[i]);
    }
  });
}

TEST_CASE("a reversed GRU follows its formulas") {
  constexpr size_t kWidth = 37;
  Bench bench(over_words(3, "gru { width: 37 reverse: true }"));
  check_recurrence(bench, kWidth, {4, 3, 2, 1, 0}, [&](Doubles& gates, Doubles& state) {
    add_product(state, bench.parameters["s.recurrent"], gates, 0, 2 * kWidth);
    Doubles kept = state;
    for (size_t i = 0; i < kWidth; ++i) kept[i] *= logistic(gates[kWidth + i]);
    add_product(kept, bench.parameters["s.recurrent"], gates, 2 * kWidth);
    for (size_t i = 0; i < kWidth; ++i)
      state[i] = std::lerp(state[i], std::tanh(gates[2 * kWidth + i]), logistic(gates[i]));
  });
}

TEST_CASE("a convolution is centred and sees no other record") {
  Bench bench(over_words(1, "convolution { width: 1 }", "MAX"));
  bench.set_batch(kSentences);
  bench.bind();
  for (uint64_t id = 1; id <= 9; ++id) bench.row("t", id)[0] = static_cast<float>(id);
  std::ranges::copy(std::array<float, 3>{100, 10, 1}, bench.parameters["s.weights"].begin());
  bench.parameters["s.bias"][0] = 0;
  CHECK(bench.values_of("s") ==
        std::vector<float>{12, 123, 230, 41, 415, 156, 562, 620, 70, 33, 338, 380, 91, 910});
  CHECK(bench.values_of("p") == std::vector<float>{230, 0, 620, 70, 380, 910});
}

TEST_CASE("a batch of empty sequences has a loss and no gradient for their layer") {
  for (const char* kind : {"lstm { width: 3 }", "gru { width: 3 }", "convolution { width: 3 }"}) {
    Bench bench(over_words(2, kind, "MAX"));
    bench.set_batch("records: 1 ends: [0, 0] labels: 1");
    bench.bind();
    CHECK(bench.loss() == doctest::Approx(-std::log(logistic(bench.parameters["logit.bias"][0]))));
    CHECK(std::ranges::max(bench.gradients()["s.weights"], {},
                           [](float g) { return std::abs(g); }) == 0);
  }
}

}  // namespace troupe::test
