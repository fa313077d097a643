#pragma once

#include <span>

#include "messages/graph.pb.h"
#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// Copies or adds `from` to `to`, which must have the same shape.
void copy(InputView from, OutputView to, Write write);

/// Computes to += scale * from.
void add_scaled(const float* from, float scale, std::span<float> to);

/// Writes or adds a[i] * b[i] to to[i].
void multiply_elements(const float* a, const float* b, std::span<float> to, Write write);

float dot(const float* a, const float* b, size_t size);

/// Updates a running maximum. Wherever values[i] is above highest[i], or is NaN, it sets highest[i]
/// to that value and rows[i] to `row`.
void keep_highest(const float* values, uint32_t row, std::span<float> highest, uint32_t* rows);

/// Computes values = function(values + bias). `values` consists of rows as wide as `bias`, and
/// `bias` may be empty. A NaN stays a NaN, so that it reaches the loss.
void activate(pb::Function function, std::span<float> values, std::span<const float> bias);

/// Turns gradients of `activate`'s outputs into gradients of its inputs, in place, and overwrites
/// `bias_gradients`, which may be empty.
void activate_backward(pb::Function function, const float* outputs, std::span<float> gradients,
                       std::span<float> bias_gradients);

}  // namespace troupe
