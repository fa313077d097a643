#pragma once

#include <span>

namespace troupe {

/// A score that takes no part in these.
inline constexpr float kMaskedScore = -1e30F;

/// Turns `values`, each times `scale`, into probabilities. Returns the logarithm of what they were
/// divided by. It must not be empty.
float softmax(std::span<float> values, float scale = 1);

/// Returns the sum of weight * ln(1 + e^x), and replaces each x by its term's slope. With no
/// `weights`, all are 1.
float softplus(std::span<float> values, const float* weights = nullptr);

/// Returns the sum of the cubes of a row's magnitudes, and adds `scale` times its gradient to
/// `gradient`, unless that is null. A `complex` row has its real half first.
float cubed_norm(std::span<const float> row, bool complex, float scale, float* gradient);

}  // namespace troupe
