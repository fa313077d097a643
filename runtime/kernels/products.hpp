#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// Computes the matrix product a b into `c`, on the calling thread. `c` must not be transposed. The
/// choice of kernel depends only on the operands, so the same product always gives the same bits.
void multiply(InputView a, InputView b, OutputView c, Write write);

}  // namespace troupe
