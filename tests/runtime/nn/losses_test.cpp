#include <cmath>
#include <complex>
#include <numeric>

#include "runtime/job/text_format.hpp"
#include "runtime/metrics/metrics.hpp"
#include "tests/fixtures/instruction_sets.hpp"
#include "tests/fixtures/layer_bench.hpp"

namespace troupe::test {
namespace {

constexpr const char* kFourIds = "dictionary { ids: [7, 8, 9, 5] counts: [8, 4, 2, 1] }";
/// With this dictionary, every negative that is drawn is id 9.
constexpr const char* kOnlyNine = "dictionary { ids: [9, 7, 8, 5] counts: [1, 0, 0, 0] }";

double ln_sigmoid(double x) { return -std::log1p(std::exp(-x)); }

double inner(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::string one_output(const std::string& loss) {
  return pooled(3) +
         R"(layer { name: "z" input: "p" fully_connected { width: 1 } } layer { name: "loss" )" +
         loss + "}";
}

std::string sampled(const std::string& settings) {
  return pooled(19, "", R"("a")") +
         R"(table { name: "out" width: 19 } table { name: "bias" width: 1 }
    layer { name: "loss" input: ["p", "b"] sampled_loss { table: "out" bias_table: "bias" )" +
         settings + "} }";
}

/// Returns a graph whose only layer is a hierarchical sigmoid of the floats and the id `slots`.
std::string tree_over_floats(const std::string& slots, const std::string& settings) {
  return fmt::format(R"(table {{ name: "nodes" width: 3 }}
    layer {{ name: "loss" input: ["@floats", {}] hierarchical_sigmoid {{ table: "nodes" {} }} }})",
                     slots, settings);
}

Bench triples(const std::string& score, const std::string& settings,
              const std::string& dictionary) {
  Bench bench(fmt::format(R"(table {{ name: "e" width: 38 }} table {{ name: "r" width: {} }}
    layer {{ name: "loss" input: ["@1", "@2", "@3"] triple_loss {{ entities: "e" relations: "r" score: {} {} }} }})",
                          score == "ROTATE" ? 19 : 38, score, settings),
              {}, R"(input { format: "triples" })" + dictionary);
  bench.set_batch("records: 3 ids: [7, 1, 8, 8, 2, 5, 5, 1, 7] ends: [1, 2, 3, 4, 5, 6, 7, 8, 9]");
  return bench;
}

double triple_score(Bench& bench, const std::string& score, uint64_t head, uint64_t relation,
                    uint64_t tail) {
  const std::span<float> h = bench.row("e", head);
  const std::span<float> r = bench.row("r", relation);
  const std::span<float> t = bench.row("e", tail);
  const auto number = [](std::span<float> row, size_t i) {
    return std::complex<double>(row[i], row[19 + i]);
  };
  double sum = 0;
  for (size_t i = 0; i < 38; ++i) {
    if (score == "TRANSE_L1") sum -= std::abs(h[i] + r[i] - t[i]);
    if (score == "TRANSE_L2") sum += std::pow(h[i] + r[i] - t[i], 2);
    if (score == "DISTMULT") sum += h[i] * r[i] * t[i];
    if (score == "COMPLEX" && i < 19)
      sum += (number(h, i) * number(r, i) * std::conj(number(t, i))).real();
    if (score == "ROTATE" && i < 19)
      sum -= std::abs(number(h, i) * std::polar(1.0, double{r[i]}) - number(t, i));
  }
  return score == "TRANSE_L2" ? -std::sqrt(sum) : sum;
}

constexpr std::array kTripleScores{"TRANSE_L1", "TRANSE_L2", "DISTMULT", "COMPLEX", "ROTATE"};

}  // namespace

TEST_CASE("squared error and hinge follow their formulas") {
  const std::string hinge = one_output(R"(input: ["z", "y"] hinge { margin: 3 })");
  const std::string squared = one_output(R"(input: "z" squared_error {})");
  check_gradients(hinge);
  check_gradients(squared);
  for (const auto& [graph, loss] :
       {std::pair(hinge, 1.0), std::pair(squared, 2.5 * 2.5 + 36 + 16)}) {
    Bench bench(graph);
    bench.bind();
    std::ranges::fill(bench.parameters["z.weights"], 0.0F);
    bench.parameters["z.bias"][0] = 4;
    CHECK(bench.forward().loss == loss);
  }
}

TEST_CASE("a record's importance multiplies its gradient under every loss") {
  for (const std::string& graph : {one_output(R"(input: ["z", "y"] hinge { margin: 9 })"),
                                   one_output(R"(input: "z" squared_error {})"), sampled("")}) {
    Bench bench(graph, {}, kFourIds);
    bench.bind();
    const float plain = bench.gradients()["t"][0];
    bench.batch.mutable_importances()->Resize(3, 4);
    CHECK(bench.gradients()["t"][0] == 4 * plain);
    CHECK(plain != 0);
  }
}

TEST_CASE("a record with several labels shares its truth among them") {
  Bench bench(pooled(4) + R"(layer { name: "logits" input: "p" fully_connected { per_class: true } }
    layer { name: "loss" input: "logits" softmax_cross_entropy {} })",
              {"a", "b", "c"});
  parse_text("records: 2 ids: [7, 8] ends: [1, 1, 2, 2] labels: [1, 0] more_labels: [1, 2]",
             "batch", bench.batch);
  bench.check_gradients();
  std::ranges::fill(bench.parameters["logits.weights"], 0.0F);
  std::ranges::copy(std::array{std::log(0.1F), std::log(0.2F), std::log(0.7F)},
                    bench.parameters["logits.bias"].begin());
  CHECK(bench.forward().loss == doctest::Approx(-std::log(0.2) - std::log(0.1 * 0.7) / 2));
  CHECK(tally(bench.batch, bench.forward()).correct() == 1);
}

TEST_CASE("sampled losses' gradients agree with finite differences") {
  for (const char* contrast : {"NEGATIVE_SAMPLING", "NCE", "SOFTMAX"}) {
    on_each_instruction_set([&] {
      Bench(sampled(fmt::format("contrast: {} negatives: 21", contrast)), {}, kFourIds)
          .check_gradients();
    });
  }
}

TEST_CASE("sampled losses follow their formulas") {
  const auto losses = [](const char* contrast, const auto& formula) {
    Bench bench(sampled(fmt::format("contrast: {} negatives: 2 power: 1", contrast)), {},
                "dictionary { ids: [9, 7] counts: [999999, 1] }");
    bench.set_batch("records: 1 ids: [3, 7] ends: [1, 2]");
    bench.bind();
    const auto score = [&](uint64_t id) {
      return inner(bench.row("t", 3), bench.row("out", id)) + bench.row("bias", id)[0];
    };
    CHECK(bench.loss() == doctest::Approx(formula(score(7), score(9))));
  };
  losses("NEGATIVE_SAMPLING",
         [](double right, double wrong) { return -ln_sigmoid(right) - 2 * ln_sigmoid(-wrong); });
  losses("NCE", [](double right, double wrong) {
    return -std::log(std::exp(right) / (std::exp(right) + 2e-6)) -
           2 * std::log(2 / (std::exp(wrong) + 2));
  });
  losses("SOFTMAX",
         [](double right, double wrong) { return std::log1p(std::exp(wrong - right) * 2e-6); });
}

TEST_CASE("negatives are drawn by their counts to the power") {
  pb::Job job;
  parse_text(
      R"(graph { layer { input: "a" skip_gram { power: 0.5 } } } dictionary { ids: [1, 2, 3, 4, 5] counts: [16, 9, 4, 1, 0] })",
      "job", job);
  const Vocabulary vocabulary(job.dictionary(), job.graph());
  Random random{1};
  std::array<int, 5> drawn{};
  for (int i = 0; i < 100'000; ++i) ++drawn.at(vocabulary.draw(random));
  for (int i = 0; i < 4; ++i) CHECK(std::abs(drawn[i] - 10'000 * (4 - i)) < 500);
  CHECK(drawn[4] == 0);
}

TEST_CASE("the skip-gram kernel agrees with its plain graph") {
  const std::string tables = R"(table { name: "in" width: 27 } table { name: "out" width: 27 })";
  const std::vector<uint64_t> text{7, 8, 9, 7, 7, 5};
  for (const float rate : {0.0F, 0.05F}) {
    // The plain graph takes a batch for each window, with a record for each pair.
    std::map<std::pair<std::string, uint64_t>, std::array<float, 27>> sums;
    double loss = 0;
    for (size_t centre = 0; centre < text.size(); ++centre) {
      Bench plain(tables + R"(
        layer { name: "a" input: "a" embedding { table: "in" } } layer { name: "word" input: "a" pool {} }
        layer { name: "b" input: "b" embedding { table: "out" } } layer { name: "context" input: "b" pool {} }
        layer { name: "z" input: ["word", "context"] dot {} } layer { name: "loss" input: "z" sigmoid_cross_entropy {} })");
      plain.set_batch("");
      std::set<std::pair<std::string, uint64_t>> used;
      for (const size_t word : {centre - 1, centre + 1}) {
        for (int draw = 0; word < text.size() && draw < (text[centre] == 9 ? 1 : 4); ++draw) {
          for (const uint64_t id : {text[word], draw == 0 ? text[centre] : 9}) {
            used.emplace(plain.batch.ids_size() % 2 == 0 ? "in" : "out", id);
            plain.batch.add_ids(id);
            plain.batch.add_ends(plain.batch.ids_size());
          }
          plain.batch.add_labels(draw == 0 ? 1 : 0);
        }
      }
      plain.batch.set_records(plain.batch.labels_size());
      plain.bind();
      for (const auto& key : used) {
        for (size_t i = 0; i < 27; ++i) plain.row(key.first, key.second)[i] -= rate * sums[key][i];
      }
      loss += plain.forward().loss;
      plain.parameters = plain.gradients();
      for (const auto& key : used) {
        for (size_t i = 0; i < 27; ++i)
          sums[key][i] +=
              plain.row(key.first, key.second)[i] * static_cast<float>(plain.batch.records());
      }
    }
    on_each_instruction_set([&] {
      Bench fused(
          tables +
              R"(layer { name: "loss" input: "a" skip_gram { table: "in" context_table: "out" window: 1 negatives: 3 subsample: 0 } })",
          {}, fmt::format(R"({} optimizer {{ name: "sgd" learning_rate: {} }})", kOnlyNine, rate));
      fused.set_batch("records: 1 ids: [7, 8, 1234, 9, 7, 7, 5] ends: [7, 7]");  // 1234 is unknown.
      fused.bind();
      CHECK(fused.forward().loss == doctest::Approx(loss));
      fused.parameters = fused.gradients();
      for (const auto& entry : sums) {
        for (size_t i = 0; i < 27; ++i)
          CHECK(fused.row(entry.first.first, entry.first.second)[i] ==
                doctest::Approx(entry.second[i]).epsilon(1e-4));
      }
    });
  }
}

TEST_CASE("triple losses' gradients agree with finite differences") {
  for (const char* score : kTripleScores) {
    // The temperature is 0 because the gradient treats the adversarial weights as constants, while
    // finite differences would see them change.
    for (const char* settings :
         {"contrast: SOFTMAX n3: 0.05",
          "contrast: ADVERSARIAL temperature: 0 gamma: 9 inverse_relations: true",
          "gamma: 4 negatives: 5"}) {
      INFO(std::string(score), " ", std::string(settings));
      on_each_instruction_set([&] { triples(score, settings, kFourIds).check_gradients(); });
    }
  }
}

TEST_CASE("triple scores and losses follow their formulas") {
  for (const char* score : kTripleScores) {
    INFO(std::string(score));
    Bench bench = triples(score, "contrast: ADVERSARIAL gamma: 6", kOnlyNine);
    bench.set_batch("records: 1 ids: [7, 1, 8] ends: [1, 2, 3]");
    bench.bind();
    const auto of = [&](uint64_t head, uint64_t tail) {
      return 6 + triple_score(bench, score, head, 1, tail);
    };
    CHECK(bench.forward().predictions.values[0] == doctest::Approx(of(7, 8)));
    CHECK(bench.loss() == doctest::Approx(-ln_sigmoid(of(7, 8)) -
                                          (ln_sigmoid(-of(7, 9)) + ln_sigmoid(-of(9, 8))) / 2));
  }
}

TEST_CASE("the hierarchical sigmoid's gradients agree with finite differences") {
  for (const char* settings : {"classes: 10", R"(classes: 1000 bias_table: "bias")"}) {
    const bool has_bias = std::string_view(settings).ends_with('"');
    check_gradients(pooled(19, "", R"("a")") + R"(table { name: "nodes" width: 19 })" +
                    (has_bias ? R"(table { name: "bias" width: 1 })" : "") +
                    R"(layer { name: "loss" input: ["p", "b"] hierarchical_sigmoid { )" +
                    R"(table: "nodes" )" + settings + "} }");
  }
  Bench bench(tree_over_floats(R"("a", "b")", ""));
  bench.set_batch(R"(records: 2  ids: [7, 8, 7, 1, 0, 0, 9, 7, 0, 1]  ends: [3, 6, 8, 10]
                     floats: [0.5, -1, 2, 1.5, 0.25, 0])");
  bench.check_gradients();
}

TEST_CASE("the hierarchical sigmoid's probabilities of all classes add up to 1") {
  for (const uint32_t classes : {2, 5, 8, 13}) {
    Bench bench(tree_over_floats(R"("a")", fmt::format("classes: {}", classes)));
    double total = 0;
    for (uint32_t id = 0; id < classes; ++id) {
      bench.set_batch(fmt::format("records: 1 ids: [{}] ends: [1, 1] floats: [0.5, -1, 2]", id));
      bench.bind();
      total += std::exp(bench.forward().predictions.values[0]);
      CHECK(bench.loss() == doctest::Approx(-bench.forward().predictions.values[0]));
    }
    CHECK(total == doctest::Approx(1));
  }
}

TEST_CASE("a given path ends at its first negative node") {
  Bench bench(tree_over_floats(R"("a", "b")", ""));
  bench.set_batch(R"(records: 1  ids: [0, 4, 18446744073709551615, 6, 1, 0, 9]  ends: [4, 7]
                     floats: [0.5, -1, 2])");
  bench.bind();
  const std::vector<float> x{0.5, -1, 2};
  CHECK(bench.loss() == doctest::Approx(-ln_sigmoid(inner(x, bench.row("nodes", 0))) -
                                        ln_sigmoid(-inner(x, bench.row("nodes", 4)))));
}

TEST_CASE("the hierarchical sigmoid refuses a class or a path that its tree does not have") {
  Bench balanced(tree_over_floats(R"("a")", "classes: 8"));
  CHECK_THROWS_WITH(balanced.bind(), doctest::Contains("slot \"a\" has the class 8"));
  Bench own(tree_over_floats(R"("a", "b")", ""));
  CHECK_THROWS_WITH(own.bind(), doctest::Contains("has the choice 7"));
  own.set_batch("records: 1 ids: [3, 4, 1] ends: [2, 3] floats: [0.5, -1, 2]");
  CHECK_THROWS_WITH(own.bind(), doctest::Contains("node 2 of a path in slot \"a\" has no choice"));
  CHECK(refusal_of(tree_over_floats(R"("a")", "")) == Has{"without classes it takes"});
  CHECK(refusal_of(tree_over_floats(R"("a")", "classes: 1")) == Has{"classes must be from 2"});
}

}  // namespace troupe::test
