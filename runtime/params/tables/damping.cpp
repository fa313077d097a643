#include "runtime/params/tables/damping.hpp"

#include <algorithm>
#include <cmath>

namespace troupe {
namespace {

/// With steps of a constant size, this many other updates may overlap one that gets the full rate.
constexpr float kToleratedByConstantSteps = 2;
/// The delay that gradient descent can bear is inversely proportional to its step. Steps that
/// shrink with the square root of the number of updates start out large, and bear almost no delay.
/// Later they bear a multiple of that root.
constexpr float kToleratedAtFirst = 0.5F;
constexpr float kToleratedForRoot = 0.1F;

}  // namespace

Damping::Damping(Delay delay, uint64_t steps, const Optimizer& optimizer)
    : stale_(static_cast<float>(delay.updates)),
      steps_(static_cast<float>(steps)),
      tolerated_(optimizer.steps_shrink
                     ? std::max(kToleratedAtFirst, kToleratedForRoot * std::sqrt(steps_))
                     : kToleratedByConstantSteps),
      is_difference_(delay.is_difference) {}

float Damping::dense_factor() const {
  return std::min(1.0F, (1 + (is_difference_ ? 0 : tolerated_)) / (1 + stale_));
}

uint32_t Damping::level_of(uint64_t count) const {
  const float met = stale_ * std::min(1.0F, static_cast<float>(count) / steps_);
  if (met <= tolerated_) return 0;
  return static_cast<uint32_t>(std::lround(2 * std::log2((1 + met) / (1 + tolerated_))));
}

float Damping::factor_of(uint32_t level) { return std::exp2(-0.5F * static_cast<float>(level)); }

}  // namespace troupe
