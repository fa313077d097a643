#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace troupe {

namespace pb {
class Distribution;
}  // namespace pb

/// A standardised number that is missing. It is a negative zero, so arithmetic takes it for the
/// usual value, while a layer that looks at its bits can tell it from every real number.
inline constexpr float kMissingNumber = -0.0F;
inline bool is_missing_number(float value) { return std::bit_cast<uint32_t>(value) == 1U << 31; }

/// Up to this many spreads from the centre, a standardised value is linear in the number.
inline constexpr float kLinearSpreads = 3;

/// Leaves a moderate value as it is, and makes a larger one grow only with its logarithm.
inline float squash(float value) {
  const float excess = std::abs(value) - kLinearSpreads;
  return excess <= 0 ? value : std::copysign(kLinearSpreads + std::log(1 + excess), value);
}

/// Turns the numbers of one feature into what a model sees: a standardised value, and a place among
/// the training data's quantiles. Saved models depend on these formulas, so they must never change.
struct NumberScale {
  /// Each stretch between two knots is shared between them at this fraction. It is not a half,
  /// because whole numbers often lie exactly there, and rounding would then decide their range.
  static constexpr float kToNextKnot = 0.4637F;

  /// The range of a missing number, which is above that of any real one.
  static constexpr uint32_t kMissingRange = 65536;

  NumberScale() = default;
  explicit NumberScale(const pb::Distribution& learned);

  /// Returns kMissingNumber for NaN. Any other result is finite, and rises with `number`.
  float standardise(double number) const;
  /// The inverse of `standardise`.
  double restore(float standard) const;
  /// Returns the place of a standardised value among the knots, from 0 at the first to their number
  /// minus 1 at the last. Between two knots it is interpolated.
  float position(float standard) const;
  /// Returns the range that a standardised value falls in, from 0 to `ranges` - 1.
  uint32_t range(float standard) const;
  /// The number of times that the knots must be halved to leave no knot inside a part.
  uint32_t levels() const;

  bool operator==(const NumberScale&) const = default;

  double centre = 0;
  double spread = 1;
  std::vector<float> knots = {0};
  uint32_t ranges = 1;
};

}  // namespace troupe
