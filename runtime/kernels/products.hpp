#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// c = a b, on the calling thread. `c` must not be transposed. Which kernel runs depends on the
/// operands' values alone, so a product repeats bit for bit.
void multiply(InputView a, InputView b, OutputView c, Write write);

}  // namespace troupe
