#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// The numbers that a product multiplies. It always adds them up in float32.
enum class Operands {
  kFloat32,
  /// The operands may be rounded to bfloat16, which keeps 8 significant bits. They are not if the
  /// product is too narrow to gain from it, or if the processor has no instructions for it.
  kBfloat16,
};

/// Computes the matrix product a b into `c`, on the calling thread. `c` must not be transposed. The
/// choice of kernel depends only on the operands, so the same product always gives the same bits.
void multiply(InputView a, InputView b, OutputView c, Write write,
              Operands operands = Operands::kFloat32);

}  // namespace troupe
