#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// Whether this processor has the instructions that `bf16_product` needs, which are AVX-512 BF16.
bool has_bf16_products();

/// Rounds the values of `a` and `b` to the nearest bfloat16, and computes the matrix product of
/// those into `c`. The sums are in float32. It skips zeros in `a`, as `sparse_product` does. `a`
/// and `b` must have at least one column. Call it only if `has_bf16_products`.
void bf16_product(InputView a, InputView b, OutputView c, Write write);

}  // namespace troupe
