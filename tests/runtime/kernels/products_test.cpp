#include "runtime/kernels/products.hpp"

#include <cmath>

#include "runtime/base/random.hpp"
#include "runtime/kernels/sparse_product.hpp"
#include "tests/fixtures/instruction_sets.hpp"

namespace troupe::test {
namespace {

struct RandomMatrix {
  RandomMatrix(Random& random, size_t rows, size_t columns, double density, bool transposed)
      : values(rows * columns),
        view{values.data(), rows, columns, transposed ? rows : columns, transposed} {
    for (float& value : values) {
      value = random.unit() < density ? static_cast<float>(random.unit() - 0.5) : 0;
    }
  }
  InputView input() const {
    return {view.data, view.rows, view.columns, view.stride, view.transposed};
  }
  std::vector<float> values;
  OutputView view;
};

template <class Product>
void check_product(Random& random, size_t rows, size_t depth, size_t columns, Product product) {
  const RandomMatrix a(random, rows, depth, random.unit(), random.below(2) == 0);
  const RandomMatrix b(random, depth, columns, random.unit(), random.below(2) == 0);
  const RandomMatrix c(random, rows, columns, 1, false);
  const Write write = random.below(2) == 0 ? Write::kAdd : Write::kOver;
  const std::vector<float> before = c.values;
  product(a.input(), b.input(), c.view, write);

  size_t wrong = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    double sum = write == Write::kAdd ? before[i] : 0;
    for (size_t k = 0; k < depth; ++k) sum += a.view.at(i / columns, k) * b.view.at(k, i % columns);
    wrong += std::abs(sum - c.values[i]) < 1e-4 ? 0 : 1;
  }
  REQUIRE_MESSAGE(wrong == 0, rows, " x ", depth, " x ", columns);
}

}  // namespace

TEST_CASE("products of any shape and density agree with three plain loops") {
  on_each_instruction_set([] {
    Random random{1};
    const auto size = [&] { return random.below(1 + random.below(300)); };
    for (int round = 0; round < 120; ++round) {
      const std::array sizes{size(), size(), size()};
      check_product(random, sizes[0], sizes[1], sizes[2], multiply);
    }
    for (int round = 0; round < 3; ++round) check_product(random, 530, 700, 9, sparse_product);
  });
}

TEST_CASE("a sparse product does not take NaN for zero") {
  on_each_instruction_set([] {
    const std::array<float, 2> a{0, NAN};
    const std::array<float, 2> b{1, 1};
    float c = 0;
    sparse_product({a.data(), 1, 2}, {b.data(), 2, 1}, {&c, 1, 1}, Write::kOver);
    CHECK(std::isnan(c));
  });
}

}  // namespace troupe::test
