#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// c = a b, less the work for columns of `a` that are zero in several rows at once, as after ReLU.
/// `a` and `b` must have at least one column.
void sparse_product(InputView a, InputView b, OutputView c, Write write);

}  // namespace troupe
