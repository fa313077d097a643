#include <cmath>
#include <map>

#include "runtime/job/text_format.hpp"
#include "runtime/nn/network.hpp"
#include "runtime/random.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/instruction_sets.hpp"

namespace troupe::test {
namespace {

/// A network whose parameters lie in plain vectors, where a test can nudge them.
class Bench {
 public:
  explicit Bench(const std::string& graph_text, std::vector<std::string> classes = {})
      : network_(graph(graph_text), {{"a", "b"}, {{"x", 2}, {"y", 1}}, std::move(classes)}) {
    // Three records. Id 7 repeats within a slot, across slots and across records.
    parse_text(R"(records: 3  ids: [7, 7, 8, 7, 9, 8, 5]  ends: [3, 4, 4, 5, 7, 7]
                  weights: [1, 0.5, -1, 2, 1, 1, 0.25]  labels: [1, 0, 1]
                  floats: [0.5, -1, 2, 1.5, 0.25, 0, 0.5, 1, -0.75])",
               "batch", batch);
  }

  /// Gives every parameter a random value.
  void bind() {
    Random random{3};
    exchange_ = &network_.bind(batch, watch_);
    for (size_t i = 0; const pb::TableSpec& spec : network_.tables()) {
      TableExchange& table = (*exchange_)[i++];
      std::vector<float>& values = parameters[spec.name()];
      values.resize((is_dense(spec) ? spec.rows() : table.keys.size()) * spec.width());
      const double scale = 2 / std::sqrt(std::max(spec.rows(), 2U));
      for (float& value : values) value = static_cast<float>((2 * random.unit() - 1) * scale);
      table.matrix = values.data();
      table.rows.clear();
      for (size_t key = 0; key < table.keys.size(); ++key) {
        table.rows.push_back(&values[key * spec.width()]);
      }
    }
  }

  double loss() { return network_.forward(watch_).loss / batch.records(); }

  std::vector<float> values_of(const std::string& layer) {
    loss();
    const Floats& values = std::get<Matrix*>(*network_.find(layer))->values;
    return {values.begin(), values.end()};
  }

  void check_gradients() {
    bind();
    for (int repeat = 0; repeat < 2; ++repeat) {  // The second finds stale gradients, if any.
      loss();
      network_.backward(watch_);
    }
    for (size_t i = 0; const pb::TableSpec& spec : network_.tables()) {
      INFO(spec.name());
      const Floats& gradients = (*exchange_)[i++].gradients;
      std::vector<float>& values = parameters[spec.name()];
      double error = 0;
      double size = 0;
      for (size_t at = 0; at < values.size(); at += 1 + values.size() / 150) {
        const double slope = slope_at(values[at]);
        error += std::pow(slope - gradients[at], 2);
        size += slope * slope;
      }
      CHECK(std::sqrt(error) < 0.02 * std::sqrt(size));
    }
  }

  pb::Batch batch;
  std::map<std::string, std::vector<float>> parameters;

 private:
  static pb::Graph graph(const std::string& text) {
    pb::Graph parsed;
    parse_text(text, "graph", parsed);
    return parsed;
  }

  double slope_at(float& value) {
    constexpr float kNudge = 2e-3F;
    const float middle = value;
    value = middle + kNudge;
    const double above = loss();
    value = middle - kNudge;
    const double below = loss();
    value = middle;
    return (above - below) / (2 * kNudge);
  }

  Network network_;
  Stopwatch watch_;
  Exchange* exchange_ = nullptr;
};

std::string pooled(int width, const std::string& pool = "", const std::string& slots = "\"@ids\"") {
  return fmt::format(R"(table {{ name: "t" width: {} }}
    layer {{ name: "e" input: [{}] embedding {{ table: "t" }} }}
    layer {{ name: "p" input: "e" pool {{ {} }} }})",
                     width, slots, pool);
}

std::string ending(const std::string& input) {
  return fmt::format(R"(
    layer {{ name: "logit" input: "{}" fully_connected {{ width: 1 }} }}
    layer {{ name: "loss" input: "logit" sigmoid_cross_entropy {{}} }})",
                     input);
}

void check_gradients(const std::string& graph, const std::vector<std::string>& classes = {}) {
  INFO(graph);
  on_each_instruction_set([&] { Bench(graph, classes).check_gradients(); });
}

std::string refusal(const std::string& graph) {
  return error_of([&] { Bench{graph}; });
}

}  // namespace

TEST_CASE("embedding and pool gradients agree with finite differences") {
  for (const int width : {1, 11, 139}) {
    for (const char* pool : {"", "kind: MEAN", "per_slot: true", "per_slot: true kind: MEAN"}) {
      check_gradients(pooled(width, pool) + ending("p"));
    }
  }
  check_gradients(pooled(3, "per_slot: true", R"("b", "a")") + ending("p"));
}

TEST_CASE("bucket embedding gradients agree with finite differences") {
  check_gradients(R"(table { name: "t" width: 3 }
    layer { name: "e" input: "@floats" embedding { table: "t" bucket_floats: true } }
    layer { name: "p" input: "e" pool {} })" +
                  ending("p"));
}

TEST_CASE("fully connected and activation gradients agree with finite differences") {
  for (const char* function : {"LINEAR", "RELU", "TANH", "SIGMOID"}) {
    const auto with = [&](const std::string& kind) {
      return pooled(70) + R"(layer { name: "h" input: "p" )" + kind + "}" + ending("h");
    };
    check_gradients(with(fmt::format("activation {{ function: {} }}", function)));
    // Wide enough for the product that skips ReLU's zeros.
    check_gradients(
        with(fmt::format("fully_connected {{ width: [90, 83] activation: {} }}", function)));
  }
}

TEST_CASE("gradients add up where concat and add and a table have several readers") {
  for (const int width : {4, 70}) {
    check_gradients(pooled(width) + R"(
    layer { name: "again" input: "b" embedding { table: "t" } }
    layer { name: "q" input: "again" pool {} }
    layer { name: "r" input: "e" pool { kind: MEAN } }
    layer { name: "f" input: "p" activation { function: TANH } }
    layer { name: "h" input: "p" fully_connected { activation: TANH width: )" +
                    std::to_string(width) + R"( } }
    layer { name: "sum" input: ["p", "h", "q", "p"] add {} }
    layer { name: "all" input: ["x", "sum", "p", "f", "r", "y", "h"] concat {} })" +
                    ending("all"));
  }
}

TEST_CASE("softmax cross-entropy gradients agree with finite differences") {
  check_gradients(pooled(4) + R"(
    layer { name: "logits" input: "p" fully_connected { per_class: true } }
    layer { name: "loss" input: "logits" softmax_cross_entropy {} })",
                  {"0", "1", "2"});
}

TEST_CASE("a forward pass gives the values worked out by hand") {
  Bench bench(pooled(1, "per_slot: true") + R"(
    layer { name: "mean" input: "e" pool { kind: MEAN } }
    layer { name: "all" input: ["p", "y", "mean"] concat {} }
    layer { name: "f" input: "all" activation { function: TANH } })" +
              ending("f"));
  bench.bind();
  std::ranges::copy(std::array<float, 4>{1, 2, 4, 8}, bench.parameters["t"].begin());  // 7 8 9 5
  std::ranges::copy(std::array<float, 4>{0, 0, 1, 0}, bench.parameters["logit.weights"].begin());
  bench.parameters["logit.bias"][0] = 0.5F;
  CHECK(bench.values_of("all") ==
        std::vector<float>{-0.5, 2, 2, 0.375, 0, 4, 0, 4, 4, 0, -0.75, 2});
  const auto yes = [](double y) { return 1 / (1 + std::exp(-std::tanh(y) - 0.5)); };
  CHECK(bench.loss() == doctest::Approx(-std::log(yes(2) * (1 - yes(0)) * yes(-0.75)) / 3));
}

TEST_CASE("wide rows pool to the sums worked out by hand") {
  constexpr size_t kWidth = 139;
  Bench bench(pooled(kWidth, "kind: MEAN") + ending("p"));
  bench.bind();
  std::vector<float>& rows = bench.parameters["t"];
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<float>((i % kWidth) << (i / kWidth));
  std::vector<float> expected;
  for (const float mean : {0.375F, 4.0F, 2.0F}) {
    for (size_t i = 0; i < kWidth; ++i) expected.push_back(mean * static_cast<float>(i));
  }
  on_each_instruction_set([&] { CHECK(bench.values_of("p") == expected); });
}

TEST_CASE("a NaN passes through every activation to the loss") {
  for (const char* function : {"RELU", "TANH", "SIGMOID"}) {
    Bench bench(
        pooled(2) +
        fmt::format(R"(layer {{ name: "f" input: "p" activation {{ function: {} }} }})", function) +
        ending("f"));
    bench.bind();
    bench.parameters["t"][0] = NAN;
    CHECK(std::isnan(bench.loss()));
  }
}

TEST_CASE("a wrong graph is refused with the layer's name") {
  const auto with = [](const std::string& layer) {
    return refusal(pooled(4) + "\nlayer { name: \"odd\" " + layer + " }" + ending("odd"));
  };
  CHECK(with(R"(input: "typo" concat {})") == Has{R"(layer "odd": its input "typo" is not)"});
  CHECK(with(R"(input: "logit" concat {})") == Has{R"(layer "odd": its input "logit" is not)"});
  CHECK(with(R"(input: "e" concat {})") == Has{R"(layer "odd": its input "e" is a list of rows)"});
  CHECK(with(R"(input: "p" pool {})") ==
        Has{R"(layer "odd": its input "p" is not an earlier embedding)"});
  CHECK(with(R"(input: ["p", "x"] add {})") == Has{R"(layer "odd": its inputs differ in width)"});
  CHECK(with(R"(input: ["p", "x"] activation {})") == Has{R"(layer "odd": it takes one input)"});
  CHECK(with(R"(input: "p")") == Has{R"(layer "odd": it has no kind)"});
  CHECK(with(R"(concat {})") == Has{R"(layer "odd": it has no input)"});
  CHECK(with(R"(input: "p" fully_connected {})") == Has{R"(layer "odd": it needs either a width)"});
  CHECK(with(R"(input: "p" fully_connected { width: 0 })") ==
        Has{R"(layer "odd": its width must)"});
  CHECK(with(R"(input: "p" fuly_connected {})") == Has{R"(layer "odd": )"});
  CHECK(with(R"(input: "a" embedding { table: "u" })") ==
        Has{R"(layer "odd": the graph declares no table "u")"});
  CHECK(with(R"(input: "x" embedding { table: "t" })") ==
        Has{R"(layer "odd": its input "x" is not an id slot)"});
  CHECK(with(R"(input: "p" sigmoid_cross_entropy {})") ==
        Has{R"(layer "odd": its input must have width 1)"});
  CHECK(with(R"(input: "x" concat {})") == Has{R"(layer "p": no later layer reads it)"});
  CHECK(refusal(pooled(1) + R"(
    layer { name: "s" input: "p" activation { function: SIGMOID } }
    layer { name: "loss" input: "s" sigmoid_cross_entropy {} })") ==
        Has{R"(layer "loss": it takes logits)"});
  CHECK(refusal(pooled(4)) == Has{R"(layer "p": the last layer must be)"});
  CHECK(refusal(pooled(0) + ending("p")) == Has{R"(table "t": its width must)"});
}

}  // namespace troupe::test
