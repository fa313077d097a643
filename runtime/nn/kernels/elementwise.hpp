#pragma once

#include <span>

#include "messages/graph.pb.h"
#include "runtime/floats.hpp"

namespace troupe {

template <class T>
struct Strided {
  T* data;
  /// From the start of one row to the start of the next.
  size_t stride;
};

void copy_rows(Strided<const float> from, Strided<float> to, size_t rows, size_t width,
               Write write);

inline void copy_floats(std::span<const float> from, float* to, Write write) {
  copy_rows({from.data(), 0}, {to, 0}, 1, from.size(), write);
}

/// values = function(values + bias), where `values` is rows as wide as `bias`, which may be empty.
/// A NaN stays a NaN, so that it reaches the loss.
void activate(pb::Function function, std::span<float> values, std::span<const float> bias);

/// Turns gradients of `activate`'s outputs into gradients of its inputs, in place, and overwrites
/// `bias_gradients`, which may be empty.
void activate_backward(pb::Function function, const float* outputs, std::span<float> gradients,
                       std::span<float> bias_gradients);

}  // namespace troupe
