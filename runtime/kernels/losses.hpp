#pragma once

#include <span>

namespace troupe {

/// A score so low that it adds nothing to `softmax` or `softplus`.
inline constexpr float kMaskedScore = -1e30F;

/// Replaces `values` with the softmax of `scale` * `values`, and returns the logarithm of the
/// softmax's denominator. `values` must not be empty.
float softmax(std::span<float> values, float scale = 1);

/// Returns the sum of weight * ln(1 + e^x) over `values`, and replaces each x with the derivative
/// of its term. If `weights` is null, all the weights are 1.
float softplus(std::span<float> values, const float* weights = nullptr);

/// Returns the sum of the cubes of a row's magnitudes. Unless `gradient` is null, it adds `scale`
/// times that sum's gradient there. A `complex` row has its real half first.
float cubed_norm(std::span<const float> row, bool complex, float scale, float* gradient);

}  // namespace troupe
