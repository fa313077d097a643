#include "runtime/kernels/alike_rows.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "runtime/base/random.hpp"

namespace troupe::test {
namespace {

/// Returns the largest error of a product in which each `period`-th column of `a` varies by row.
double error_of_alike_rows(size_t rows, size_t width, size_t period) {
  constexpr size_t kDepth = 37;
  Random random{rows, width};
  Floats a(rows * kDepth);
  Floats b(kDepth * width);
  Floats c(rows * width, 99);
  for (float& value : b) value = static_cast<float>(random.unit()) - 0.5F;
  for (size_t i = 0; i < a.size(); ++i) {
    const bool is_shared = i >= kDepth && (i % kDepth + 1) % period != 0;
    a[i] = is_shared ? a[i - kDepth] : static_cast<float>(random.below(4));
  }
  multiply_alike_rows({a.data(), rows, kDepth}, {b.data(), kDepth, width}, {c.data(), rows, width});
  double worst = 0;
  for (size_t i = 0; i < c.size(); ++i) {
    double sum = 0;
    for (size_t k = 0; k < kDepth; ++k) sum += a[i / width * kDepth + k] * b[k * width + i % width];
    worst = std::max(worst, std::abs(sum - c[i]));
  }
  return worst;
}

TEST_CASE("a product of alike rows is the plain product, however many columns they share") {
  for (const size_t rows : {1, 2, 9}) {
    for (const size_t width : {1, 11, 64, 219}) {
      for (const size_t period : {1, 3, 100})
        CHECK(error_of_alike_rows(rows, width, period) < 1e-4);
    }
  }
}

}  // namespace
}  // namespace troupe::test
