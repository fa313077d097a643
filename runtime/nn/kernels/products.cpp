#include "runtime/nn/kernels/products.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include "runtime/error.hpp"

namespace troupe {
namespace {

/// c = a b, where c is [m, n] and the sum runs over k. 'T' transposes an operand.
void gemm(char a_order, char b_order, size_t m, size_t n, size_t k, const float* a, const float* b,
          float* c, Write write) {
  if (k == 0 && write == Write::kOver) std::fill_n(c, m * n, 0.0F);
  if (m == 0 || n == 0 || k == 0) return;
  omp_set_num_threads(1);  // For this thread alone. Trainers already take every core.
  const auto dim = [](size_t size) { return static_cast<dnnl_dim_t>(size); };
  const dnnl_status_t status =
      dnnl_sgemm(a_order, b_order, dim(m), dim(n), dim(k), 1, a, dim(a_order == 'T' ? m : k), b,
                 dim(b_order == 'T' ? k : n), write == Write::kAdd ? 1 : 0, c, dim(n));
  if (status != dnnl_success) {
    throw Error("a matrix product failed with oneDNN status {}", static_cast<int>(status));
  }
}

}  // namespace

void multiply(Shape shape, const float* x, const float* w, float* y) {
  gemm('N', 'N', shape.records, shape.outputs, shape.inputs, x, w, y, Write::kOver);
}

void weight_gradients(Shape shape, const float* x, const float* dy, float* dw) {
  gemm('T', 'N', shape.inputs, shape.outputs, shape.records, x, dy, dw, Write::kOver);
}

void input_gradients(Shape shape, const float* dy, const float* w, float* dx, Write write) {
  gemm('N', 'T', shape.records, shape.inputs, shape.outputs, dy, w, dx, write);
}

}  // namespace troupe
