#pragma once

#include "runtime/nn/wiring.hpp"

namespace troupe {

/// Hands the wiring's current layer to the function for its kind.
void wire_by_kind(Wiring& wiring);

void wire_embedding(Wiring& wiring);
void wire_pool(Wiring& wiring);
void wire_concat(Wiring& wiring);
void wire_add(Wiring& wiring);
void wire_fully_connected(Wiring& wiring);
void wire_activation(Wiring& wiring);
void wire_sigmoid_cross_entropy(Wiring& wiring);
void wire_softmax_cross_entropy(Wiring& wiring);

/// Not a kind of its own: it stands in wherever a layer reads float slots.
Matrix& wire_float_slots(Wiring& wiring, Columns columns);

}  // namespace troupe
