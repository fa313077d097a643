#pragma once

// These functions score one record. A model's only loss and the heads of a model with several
// labels share them.

#include <algorithm>
#include <cmath>

#include "messages/plan.pb.h"

namespace troupe {

/// Returns ln(1 + e^x), and sets `sigmoid` to its derivative.
inline float softplus_and_sigmoid(float x, float& sigmoid) {
  const float small = std::exp(-std::abs(x));
  sigmoid = (x >= 0 ? 1 : small) / (1 + small);
  return std::max(x, 0.0F) + std::log(1 + small);
}

/// Adds one record of a regression to `sums`, and returns its squared error.
inline double count_error(float value, float target, pb::TargetSums& sums) {
  const double error = value - target;
  sums.set_count(sums.count() + 1);
  sums.set_absolute_errors(sums.absolute_errors() + std::abs(error));
  sums.set_targets(sums.targets() + target);
  sums.set_squared_targets(sums.squared_targets() + double{target} * target);
  sums.set_absolute_targets(sums.absolute_targets() + std::abs(target));
  return error * error;
}

}  // namespace troupe
