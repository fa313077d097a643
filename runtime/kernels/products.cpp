#include "runtime/kernels/products.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include "runtime/base/error.hpp"
#include "runtime/kernels/bf16_product.hpp"
#include "runtime/kernels/sparse_product.hpp"

namespace troupe {
namespace {

/// oneDNN is faster than the sparse kernel if more than kSparseDensity of the values are non-zero,
/// or if the result has fewer than kSparseColumns columns.
constexpr double kSparseDensity = 0.6;
constexpr size_t kSparseColumns = 64;
/// Skipping the zeros of `b` means transposing the result, which pays only if each sum has at least
/// this many terms.
constexpr size_t kTransposedDepth = 256;
/// Rounding to bfloat16 pays only if every side of the product is at least this long.
constexpr size_t kBfloat16Side = 16;

/// Estimates the fraction of non-zeros from a few stretches of the matrix. Returns 1 if the result
/// has too few columns for skipping zeros to pay.
double density(InputView matrix, size_t result_columns) {
  if (result_columns < kSparseColumns) return 1;
  if (matrix.transposed) matrix = matrix.transpose();
  size_t seen = 0;
  size_t zeros = 0;
  for (size_t row = 0; row < matrix.rows; row += (matrix.rows + 2) / 3) {
    const size_t count = std::min<size_t>(matrix.columns, 48);
    const float* first = &matrix.at(row, (matrix.columns - count) * row / matrix.rows);
    for (size_t i = 0; i < count; ++i) zeros += first[i] == 0 ? 1 : 0;
    seen += count;
  }
  return 1 - static_cast<double>(zeros) / static_cast<double>(seen);
}

void dense_product(InputView a, InputView b, OutputView c, Write write) {
  // oneDNN gets one thread, because trainers already use every core. The setting is restored
  // afterwards, because PyTorch may use this thread too.
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const auto dim = [](size_t size) { return static_cast<dnnl_dim_t>(size); };
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', dim(c.rows), dim(c.columns),
                 dim(a.columns), 1, a.data, dim(a.stride), b.data, dim(b.stride),
                 write == Write::kAdd ? 1 : 0, c.data, dim(c.stride));
  omp_set_num_threads(threads);
  if (status != dnnl_success) {
    throw Error("a matrix product failed with oneDNN status {}", static_cast<int>(status));
  }
}

}  // namespace

void multiply(InputView a, InputView b, OutputView c, Write write, Operands operands) {
  if (c.rows == 0 || c.columns == 0) return;
  if (a.columns == 0) {
    for (size_t row = 0; row < c.rows && write == Write::kOver; ++row) {
      std::fill_n(&c.at(row, 0), c.columns, 0.0F);
    }
    return;
  }
  const double left = density(a, c.columns);
  const double right = a.columns >= kTransposedDepth ? density(b, c.rows) : 1;
  const bool rounds = operands == Operands::kBfloat16 &&
                      std::min({c.rows, a.columns, c.columns}) >= kBfloat16Side &&
                      has_bf16_products();
  const auto product = rounds ? bf16_product : sparse_product;
  if (left > kSparseDensity && right <= kSparseDensity) {
    product(b.transpose(), a.transpose(), c.transpose(), write);
  } else if (left <= kSparseDensity || rounds) {
    product(a, b, c, write);
  } else {
    dense_product(a, b, c, write);
  }
}

}  // namespace troupe
