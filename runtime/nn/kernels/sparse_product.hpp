#pragma once

#include "runtime/floats.hpp"
#include "runtime/nn/kernels/matrix_view.hpp"

namespace troupe {

/// c = a b, in time that follows the number of non-zeros in `a`. ReLU leaves most of its outputs
/// and their gradients at zero, so this does in a third of the multiplications what a dense product
/// does. `a` must have at least one column.
void sparse_product(InputView a, InputView b, OutputView c, Write write);

}  // namespace troupe
