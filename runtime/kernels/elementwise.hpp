#pragma once

#include <span>

#include "messages/graph.pb.h"
#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// The two have the same shape.
void copy(InputView from, OutputView to, Write write);

/// to += scale * from
void add_scaled(const float* from, float scale, std::span<float> to);

float dot(const float* a, const float* b, size_t size);

/// Where `values` is higher than `highest`, or is NaN, it goes there and `row` into `rows`.
void keep_highest(const float* values, uint32_t row, std::span<float> highest, uint32_t* rows);

/// values = function(values + bias), where `values` is rows as wide as `bias`, which may be empty.
/// A NaN stays a NaN, so that it reaches the loss.
void activate(pb::Function function, std::span<float> values, std::span<const float> bias);

/// Turns gradients of `activate`'s outputs into gradients of its inputs, in place, and overwrites
/// `bias_gradients`, which may be empty.
void activate_backward(pb::Function function, const float* outputs, std::span<float> gradients,
                       std::span<float> bias_gradients);

}  // namespace troupe
