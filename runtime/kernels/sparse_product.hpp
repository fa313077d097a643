#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// Computes the matrix product a b into `c`. It skips the columns of `a` that are zero in several
/// rows at once, as many are after ReLU. `a` and `b` must have at least one column.
void sparse_product(InputView a, InputView b, OutputView c, Write write);

}  // namespace troupe
