#pragma once

// Weights and gradients in a payload, as float32 or as bfloat16.

#include "runtime/base/payload.hpp"
#include "runtime/kernels/bfloat16.hpp"

namespace troupe {

/// Copies a row, and returns its end in `to`. Rows of one float, which linear models have, are too
/// short to be worth a call.
inline float* copy_row(const float* row, size_t width, float* to) {
  if (width > 1) return std::copy_n(row, width, to);
  *to = *row;
  return to + 1;
}

/// Adds an array of `count` floats to `payload`. `fill(float*)` must write them, which it does in
/// place unless they are to be narrowed.
template <class Fill>
void write_floats(PayloadWriter& payload, size_t count, bool bfloat16, Floats& scratch, Fill fill) {
  if (!bfloat16) return fill(payload.extend<float>(count).data());
  uint16_t* narrow = payload.extend<uint16_t>(count).data();
  scratch.resize(count);
  fill(scratch.data());
  narrow_to_bfloat16(scratch, narrow);
}

/// Takes an array of `count` floats from `payload`. They stay where they are, unless they have to
/// be widened into `scratch`.
inline const float* read_floats(PayloadReader& payload, size_t count, bool bfloat16,
                                Floats& scratch) {
  if (!bfloat16) return payload.take<float>(count).data();
  const std::span<const uint16_t> narrow = payload.take<uint16_t>(count);
  scratch.resize(count);
  widen_from_bfloat16(narrow, scratch.data());
  return scratch.data();
}

}  // namespace troupe
