#pragma once

// This folder holds the kinds of layer, other than the losses. Each kind has a `wire_` function,
// which checks a layer's description, takes its inputs, makes its output and parameters, and adds a
// Layer to the graph. This header declares those functions, for the losses too.
//
// A layer keeps no parameters, and draws any random numbers from the batch's seed. So any trainer
// can compute a batch again, and gets the same result from the same weights.

#include "runtime/base/require_within.hpp"
#include "runtime/nn/wiring.hpp"

namespace troupe {

/// Calls the `wire_` function for the kind of the wiring's current layer.
void wire_by_kind(Wiring& wiring);

void wire_embedding(Wiring& wiring);
void wire_pool(Wiring& wiring);
void wire_flatten(Wiring& wiring);
void wire_concat(Wiring& wiring);
void wire_arithmetic(Wiring& wiring);
void wire_scale(Wiring& wiring);
void wire_fully_connected(Wiring& wiring);
void wire_activation(Wiring& wiring);
void wire_similarity(Wiring& wiring);
void wire_matrix_product(Wiring& wiring);
void wire_interaction(Wiring& wiring);
void wire_dropout(Wiring& wiring);
void wire_convolution(Wiring& wiring);
void wire_recurrent(Wiring& wiring);
void wire_repeat(Wiring& wiring);
void wire_softmax(Wiring& wiring);
void wire_layer_norm(Wiring& wiring);
void wire_attention(Wiring& wiring);
void wire_position(Wiring& wiring);
void wire_normalise(Wiring& wiring);
void wire_field_interaction(Wiring& wiring);
void wire_head(Wiring& wiring);
void wire_in_batch_softmax(Wiring& wiring);
void wire_sigmoid_cross_entropy(Wiring& wiring);
void wire_softmax_cross_entropy(Wiring& wiring);
void wire_squared_error(Wiring& wiring);
void wire_hinge(Wiring& wiring);
void wire_sampled_loss(Wiring& wiring);
void wire_hierarchical_sigmoid(Wiring& wiring);
void wire_skip_gram(Wiring& wiring);
void wire_triple_loss(Wiring& wiring);
void wire_custom(Wiring& wiring);

// The functions below are building blocks that several kinds share. A graph cannot name them.

/// Adds a layer that copies float slots into a matrix. Wiring inserts it wherever a layer has float
/// slots as an input.
Matrix& wire_float_slots(Wiring& wiring, Columns columns);
/// Adds a layer that copies an embedding's rows into a sequence. Wiring inserts it wherever a layer
/// reads those rows one by one.
Matrix& wire_sequence(Wiring& wiring, const Embedded& input);
/// Adds a layer that computes function(input x weights + bias). The names of its parameters start
/// with `prefix`.
Matrix& wire_dense(Wiring& wiring, Matrix& input, size_t width, pb::Function function,
                   const std::string& prefix = "");
/// Whether a `bucket_floats` embedding of these floats gives each several weighted rows. Otherwise
/// it gives each the one row of its range.
bool is_smooth(const pb::Embedding& settings, const Schema& schema, const Columns& columns);
/// Returns Glorot's range for the initial values of a weight matrix of `rows` x `width`.
float usual_range(size_t rows, size_t width);
/// Returns the number of fields of a field-aware model, which has one for each id slot and each
/// float.
inline size_t count_fields(const Schema& schema) {
  return schema.id_slots.size() + schema.floats_per_record();
}
/// Calls `visit(record, begin, end)` for each record that has rows in `sequence`.
template <class Visit>
void for_each_record(const Matrix& sequence, Visit visit) {
  uint32_t begin = 0;
  for (size_t record = 0; const uint32_t end : *sequence.ends) {
    if (end > begin) visit(record, begin, end);
    begin = end;
    ++record;
  }
}

// The checks below are shared by several kinds.

/// Throws unless some parameter affects `input`, so that there is something to train.
void require_parameters(const Matrix& input);
/// Throws if `input` has been through a sigmoid.
void require_logits(const Matrix& input);
/// Throws unless `input` has width 1.
void require_single(const Matrix& input);

}  // namespace troupe
