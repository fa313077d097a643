#include "runtime/kernels/products.hpp"

#include <cmath>

#include "runtime/base/random.hpp"
#include "runtime/kernels/bf16_product.hpp"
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

/// Rounds to the 8 significant bits of a bfloat16, and a tie to the even one.
double in_bfloat16(float value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

/// Checks a product against one in double precision, in which the operands first go through
/// `round`. Each term may be off by the fraction `term_error`, besides the rounding of the sums.
template <class Product, class Round>
void check_within_bound(Random& random, std::array<size_t, 3> sizes, bool transposes_result,
                        Product product, Round round, double term_error) {
  const auto [rows, depth, columns] = sizes;
  const auto density = [&] { return std::min(1.0, 1.5 * random.unit()); };
  const RandomMatrix a(random, rows, depth, density(), random.below(2) == 0);
  const RandomMatrix b(random, depth, columns, density(), random.below(2) == 0);
  const RandomMatrix c(random, rows, columns, 1, transposes_result);
  const Write write = random.below(2) == 0 ? Write::kAdd : Write::kOver;
  std::vector<float> before = c.values;
  product(a.input(), b.input(), c.view, write);

  const double relative_error = term_error + static_cast<double>(depth + 2) * 0x1p-24;
  size_t wrong = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    const float& result = c.view.at(i / columns, i % columns);
    double sum = write == Write::kAdd ? before[static_cast<size_t>(&result - c.view.data)] : 0;
    double size = std::abs(sum);
    for (size_t k = 0; k < depth; ++k) {
      const double term = round(a.view.at(i / columns, k)) * round(b.view.at(k, i % columns));
      sum += term;
      size += std::abs(term);
    }
    wrong += std::abs(sum - result) <= relative_error * size ? 0 : 1;
  }
  REQUIRE_MESSAGE(wrong == 0, sizes[0], " x ", sizes[1], " x ", sizes[2]);
}

}  // namespace

TEST_CASE("products of any shape and density agree with three plain loops") {
  on_each_instruction_set([] {
    Random random{1};
    const auto size = [&] { return random.below(1 + random.below(300)); };
    for (int round = 0; round < 120; ++round) {
      const std::array sizes{size(), size(), size()};
      check_product(random, sizes[0], sizes[1], sizes[2], [](auto... all) { multiply(all...); });
    }
    for (int round = 0; round < 3; ++round) check_product(random, 530, 700, 9, sparse_product);
  });
}

TEST_CASE("a product that may use bfloat16 stays within the error that rounding allows") {
  on_each_instruction_set([] {
    Random random{2};
    const auto size = [&]() -> size_t { return random.below(1 + random.below(400)); };
    for (int round = 0; round < 40; ++round) {
      // Each of a term's two factors is off by at most 2^-8 of its size.
      check_within_bound(
          random, {size(), size(), size()}, false,
          [](auto... all) { multiply(all..., Operands::kBfloat16); },
          [](float value) { return double{value}; }, 0x1p-7 + 0x1p-16);
    }
  });
}

TEST_CASE("a bfloat16 product is the float32 product of its rounded operands") {
  if (!has_bf16_products()) {
    MESSAGE("SKIPPED: this processor lacks AVX-512 BF16");
    return;
  }
  Random random{3};
  const auto size = [&]() -> size_t { return 1 + random.below(1 + random.below(220)); };
  for (int round = 0; round < 150; ++round) {
    const std::array sizes =
        round < 4 ? std::array<size_t, 3>{530, 700, 9} : std::array{size(), size(), size()};
    check_within_bound(random, sizes, round % 2 == 0, bf16_product, in_bfloat16, 0);
  }
}

TEST_CASE("a sparse product does not take NaN for zero") {
  on_each_instruction_set([] {
    const std::array<float, 2> a{0, NAN};
    const std::array<float, 2> b{1, 1};
    float c = 0;
    sparse_product({a.data(), 1, 2}, {b.data(), 2, 1}, {&c, 1, 1}, Write::kOver);
    CHECK(std::isnan(c));
    if (!has_bf16_products()) return;
    c = 0;
    bf16_product({a.data(), 1, 2}, {b.data(), 2, 1}, {&c, 1, 1}, Write::kOver);
    CHECK(std::isnan(c));
  });
}

}  // namespace troupe::test
