#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// Computes the matrix product a b into `c`, and multiplies only once the columns of `a` that are
/// the same in every row. It is faster than `multiply` for one row, and for candidates that share a
/// user. The last bits of the result may differ from those of `multiply`. No view may be
/// transposed.
void multiply_alike_rows(InputView a, InputView b, OutputView c);

}  // namespace troupe
