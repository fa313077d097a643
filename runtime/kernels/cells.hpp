#pragma once

#include <cstddef>

namespace troupe {

/// One time step of a recurrent layer, for the `rows` sequences that reach it. Unless its comment
/// says otherwise, each pointer is to a matrix of `rows` x `width` floats.
struct CellStep {
  size_t rows;
  size_t width;
  /// Each row has `width` floats for each gate. The forward pass finds the input's contribution
  /// here, and replaces it with the gates' values.
  float* gates;
  /// The previous step's output, and for an LSTM the previous step's memory.
  const float* previous;
  const float* previous_memory;
  /// For an LSTM, the new memory. For a GRU, `previous` multiplied by the reset gate.
  float* memory;
  float* output;
  /// The recurrent weights: `width` rows, each with `width` floats for each gate.
  const float* weights;
  /// An LSTM's peephole weights: one row each for the input, forget and output gates. It may be
  /// null.
  const float* peepholes;
};

/// The gradients of a CellStep's fields.
struct CellGradients {
  const float* output;
  /// On entry, `previous` and `memory` hold the gradients from the next time step, or zeros. On
  /// return, they hold those for the previous step. A GRU uses `memory` only as scratch space.
  float* previous;
  float* memory;
  float* gates;
  const float* transposed_weights;
  /// The backward pass adds to the peepholes' gradients, unless this is null.
  float* peepholes;
};

/// Computes one step of an LSTM. The order of its gates is candidate, input, forget, output.
void lstm_forward(const CellStep& step);
void lstm_backward(const CellStep& step, const CellGradients& to);

/// Computes one step of a GRU. The order of its gates is update, reset, candidate.
void gru_forward(const CellStep& step);
void gru_backward(const CellStep& step, const CellGradients& to);

}  // namespace troupe
