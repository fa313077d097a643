#pragma once

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// The mean of a row, and one over its standard deviation.
struct RowMoments {
  float mean = 0;
  float inverse_spread = 0;
};

/// What the forward and the backward pass of layer normalisation share.
struct NormedRows {
  InputView input;
  /// The gain of each column, as an offset from 1.
  const float* gain = nullptr;
  /// One for each row. The forward pass writes them, and the backward pass reads them.
  RowMoments* moments = nullptr;
};

/// Writes (x - mean) / sqrt(variance + epsilon) * (1 + gain) + bias for each row x.
void layer_norm(const NormedRows& rows, const float* bias, float epsilon, float* output);

/// The backward pass of `layer_norm`. It adds to the gradients of the gain and the bias, and treats
/// those of the input as `write` says.
void layer_norm_backward(const NormedRows& rows, const float* output_gradients,
                         float* gain_gradients, float* bias_gradients, float* input_gradients,
                         Write write);

}  // namespace troupe
