#pragma once

#include <cstddef>

namespace troupe {

/// One step in time of a recurrent layer, for the `rows` sequences that reach it. Each pointer is
/// to a matrix with that many rows, of `width` floats unless it says otherwise.
struct CellStep {
  size_t rows;
  size_t width;
  /// A part of `width` for each gate. Forward: the input's share, which becomes the gates' values.
  float* gates;
  /// The last step's output, and an LSTM's memory.
  const float* previous;
  const float* previous_memory;
  /// An LSTM's memory, or what a GRU's reset gate has left of `previous`.
  float* memory;
  float* output;
  /// `width` rows of all the gates.
  const float* weights;
  /// One row for the input, forget and output gates. It may be null.
  const float* peepholes;
};

/// The gradients of that step.
struct CellGradients {
  const float* output;
  /// These two hold what the later step left, or zeros, and get what the earlier one needs.
  float* previous;
  float* memory;
  float* gates;
  const float* transposed_weights;
  /// It is added to.
  float* peepholes;
};

/// Its gates are the candidate, input, forget and output.
void lstm_forward(const CellStep& step);
void lstm_backward(const CellStep& step, const CellGradients& to);

/// Its gates are the update, reset and candidate.
void gru_forward(const CellStep& step);
void gru_backward(const CellStep& step, const CellGradients& to);

}  // namespace troupe
