#include "runtime/params/optimizers/optimizer.hpp"

#include <cmath>
#include <functional>

#include "runtime/base/random.hpp"
#include "runtime/job/text_format.hpp"
#include "tests/fixtures/instruction_sets.hpp"

namespace troupe::test {
namespace {

/// A weight `w` and its optimiser state `a` and `b`, as the reference formula computes them.
struct Weight {
  double w = 0;
  double a = 0;
  double b = 0;
};
using Formula = std::function<void(Weight&, double g, double t)>;

/// Checks the optimiser against `formula` on rows of this width. Each step skips some rows at
/// random, so that lazy updates are checked too.
void check_width(const pb::Optimizer& settings, const Formula& formula, size_t width) {
  constexpr size_t kRows = 100;
  const Optimizer& optimizer = find_optimizer(settings.name());
  const size_t stride = width * (optimizer.planes + 1);
  Random random{width};
  std::vector<float> table(kRows * stride);
  std::vector<float> gradients(kRows * width);
  std::vector<Weight> expected(kRows * width);
  const auto stored = [&](size_t i) -> float& { return table[i / width * stride + i % width]; };
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i].w = stored(i) = static_cast<float>(random.unit() - 0.5);
  }
  for (uint64_t step = 1; step <= 6; ++step) {
    std::vector<float*> rows;
    std::vector<const float*> row_gradients;
    for (size_t row = 0; row < kRows; ++row) {
      if (random.below(4) == 0) continue;
      rows.push_back(&table[row * stride]);
      row_gradients.push_back(&gradients[row * width]);
      for (size_t i = row * width; i < (row + 1) * width; ++i) {
        gradients[i] = static_cast<float>(2 * random.unit() - 1);
        formula(expected[i], gradients[i], static_cast<double>(step));
      }
    }
    optimizer.update(settings, step, {rows, row_gradients, width, width});
  }
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    REQUIRE(std::isfinite(stored(i)));
    worst = std::max(worst, std::abs(stored(i) - expected[i].w));
  }
  CHECK(worst < 2e-5);
}

void check(const std::string& text, const Formula& formula) {
  pb::Optimizer settings;
  parse_text(text, "optimizer", settings);
  on_each_instruction_set([&] {
    for (const size_t width : {1, 2, 3, 10, 16, 43}) check_width(settings, formula, width);
  });
}

float after_one_step(const std::string& name, float weight, float gradient) {
  pb::Optimizer settings;
  settings.set_learning_rate(0.1F);
  std::array<float, 3> row{weight, 0, 0};
  const std::array rows{row.data()};
  const std::array<const float*, 1> gradients{&gradient};
  find_optimizer(name).update(settings, 1, {rows, gradients, 1, 1});
  return row[0];
}

}  // namespace

TEST_CASE("sgd agrees with its formula") {
  check(R"(name: "sgd" learning_rate: 0.1 l2: 0.2)",
        [](Weight& x, double g, double) { x.w -= 0.1 * (g + 0.2 * x.w); });
}

TEST_CASE("adagrad agrees with its formula") {
  check(R"(name: "adagrad" learning_rate: 0.1)", [](Weight& x, double g, double) {
    x.a += g * g;
    x.w -= 0.1 * g / (std::sqrt(x.a) + 1e-6);
  });
}

TEST_CASE("lazy adam agrees with its formula") {
  check(R"(name: "adam" learning_rate: 0.1)", [](Weight& x, double g, double t) {
    x.a = 0.9 * x.a + 0.1 * g;
    x.b = 0.999 * x.b + 0.001 * g * g;
    x.w -= 0.1 * std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t)) * x.a /
           (std::sqrt(x.b) + 1e-8);
  });
}

TEST_CASE("ftrl agrees with its formula") {
  for (const double beta : {0.0, 0.5}) {
    check(R"(name: "ftrl" learning_rate: 0.1 l1: 0.3 l2: 0.2 beta: )" + std::to_string(beta),
          [beta](Weight& x, double g, double) {
            const double before = x.a == 0 ? 0 : beta + std::sqrt(x.a);
            x.a += g * g;
            const double after = beta + std::sqrt(x.a);
            x.b += g - x.w * (after - before) / 0.1;
            x.w = std::abs(x.b) <= 0.3 ? 0
                                       : (std::copysign(0.3, x.b) - x.b) / (after / 0.1 + 2 * 0.2);
          });
  }
}

TEST_CASE("a gradient of zero or one too small to square leaves a new weight alone") {
  for (const char* name : {"sgd", "adagrad", "adam", "ftrl"}) {
    CHECK(after_one_step(name, 0.25F, 0) == 0.25F);
    CHECK(after_one_step(name, 0.25F, 1e-30F) == 0.25F);
  }
}

}  // namespace troupe::test
