#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// The queries, keys and values of one head over one sequence, or their gradients. The three have
/// the same shape.
template <class T>
struct AttentionHead {
  MatrixView<T> queries;
  MatrixView<T> keys;
  MatrixView<T> values;
};

/// Which rows a row attends to.
struct AttentionReach {
  /// Whether a row sees only itself and the rows before it.
  bool causal = false;
  /// What is subtracted from a score for each step between its two rows.
  float distance_penalty = 0;
};

/// Writes softmax(queries x keys' / sqrt(width) - penalties) x values. `scratch` grows only with
/// the length of the sequence, and not its square.
void attend(const AttentionHead<const float>& head, AttentionReach reach, OutputView output,
            Floats& scratch);

/// The backward pass of `attend`. It computes the softmax again, and adds to `gradients`.
void attend_backward(const AttentionHead<const float>& head, AttentionReach reach,
                     InputView output_gradients, const AttentionHead<float>& gradients,
                     Floats& scratch);

}  // namespace troupe
