#pragma once

#include <cstddef>

#include "runtime/floats.hpp"

namespace troupe {

/// The three matrix products of a fully connected layer. Matrices are row-major: x is [records,
/// inputs], w is [inputs, outputs] and y is [records, outputs]. Each runs on the calling thread.
struct Shape {
  size_t records;
  size_t inputs;
  size_t outputs;
};

/// y = x w
void multiply(Shape shape, const float* x, const float* w, float* y);
/// dw = x' dy
void weight_gradients(Shape shape, const float* x, const float* dy, float* dw);
/// dx = dy w'
void input_gradients(Shape shape, const float* dy, const float* w, float* dx, Write write);

}  // namespace troupe
