#pragma once

#include "runtime/base/require_within.hpp"
#include "runtime/nn/wiring.hpp"

namespace troupe {

/// Hands the wiring's current layer to the function for its kind.
void wire_by_kind(Wiring& wiring);

void wire_embedding(Wiring& wiring);
void wire_pool(Wiring& wiring);
void wire_concat(Wiring& wiring);
void wire_arithmetic(Wiring& wiring);
void wire_scale(Wiring& wiring);
void wire_fully_connected(Wiring& wiring);
void wire_activation(Wiring& wiring);
void wire_similarity(Wiring& wiring);
void wire_interaction(Wiring& wiring);
void wire_dropout(Wiring& wiring);
void wire_convolution(Wiring& wiring);
void wire_recurrent(Wiring& wiring);
void wire_sigmoid_cross_entropy(Wiring& wiring);
void wire_softmax_cross_entropy(Wiring& wiring);
void wire_squared_error(Wiring& wiring);
void wire_hinge(Wiring& wiring);
void wire_sampled_loss(Wiring& wiring);
void wire_skip_gram(Wiring& wiring);
void wire_triple_loss(Wiring& wiring);
void wire_custom(Wiring& wiring);

// These are no kinds, but parts of several.

/// It stands in wherever a layer reads float slots.
Matrix& wire_float_slots(Wiring& wiring, Columns columns);
/// It stands in wherever a layer reads an embedding's rows one by one.
Matrix& wire_sequence(Wiring& wiring, const Embedded& input);
/// function(input x weights + bias). The parameters' names start with `prefix`.
Matrix& wire_dense(Wiring& wiring, Matrix& input, size_t width, pb::Function function,
                   const std::string& prefix = "");
/// Glorot's range for the first values of such a matrix.
float usual_range(size_t rows, size_t width);

// Checks that several kinds make. They throw.

void require_parameters(const Matrix& input);
void require_single(const Matrix& input);

}  // namespace troupe
