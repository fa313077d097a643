#include "runtime/data/records/number_scale.hpp"

#include <algorithm>

#include "messages/job.pb.h"
#include "runtime/base/error.hpp"

namespace troupe {

NumberScale::NumberScale(const pb::Distribution& learned)
    : centre(learned.centre()), spread(learned.spread()), ranges(std::max(learned.ranges(), 1U)) {
  constexpr size_t kMaxKnots = 4097;
  if (!learned.knots().empty()) knots.assign(learned.knots().begin(), learned.knots().end());
  const auto fails_to_rise = [](float a, float b) { return !(a < b && std::isfinite(b - a)); };
  if (std::isfinite(centre) && std::isnormal(spread) && spread > 0 && knots.size() <= kMaxKnots &&
      ranges <= knots.size() && std::ranges::adjacent_find(knots, fails_to_rise) == knots.end()) {
    return;
  }
  throw UsageError("the distribution of {} is invalid\n  leave it out, and troupe learns it",
                   quote(learned.slot()));
}

float NumberScale::standardise(double number) const {
  if (std::isnan(number)) return kMissingNumber;
  // Adding zero turns a negative zero into a positive one.
  return squash(static_cast<float>(std::clamp((number - centre) / spread, -1e30, 1e30))) + 0.0F;
}

double NumberScale::restore(float standard) const {
  const double excess = std::abs(standard) - kLinearSpreads;
  return centre + spread * (excess <= 0
                                ? standard
                                : std::copysign(kLinearSpreads + std::expm1(excess), standard));
}

float NumberScale::position(float standard) const {
  // This is std::upper_bound without branches, half of which the processor would mispredict.
  size_t above = 0;
  for (size_t left = knots.size(); left > 1; left -= left / 2)
    above += static_cast<size_t>(!(standard < knots[above + left / 2 - 1])) * (left / 2);
  above += standard < knots[above] ? 0 : 1;
  if (above == 0) return 0;
  const auto below = static_cast<float>(above - 1);
  if (above == knots.size()) return below;
  return below + (standard - knots[above - 1]) / (knots[above] - knots[above - 1]);
}

uint32_t NumberScale::range(float standard) const {
  const auto knot = static_cast<uint32_t>(position(standard) + kToNextKnot);
  return knot * ranges / static_cast<uint32_t>(knots.size());
}

uint32_t NumberScale::levels() const {
  return knots.size() < 2 ? 0 : static_cast<uint32_t>(std::bit_width(knots.size() - 2));
}

}  // namespace troupe
