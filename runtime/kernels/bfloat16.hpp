#pragma once

// A bfloat16 is the upper half of a float: it has the same range, and about three decimal digits.

#include <cstdint>
#include <span>

namespace troupe {

/// Rounds each float to the nearest bfloat16, and a tie to the even one. A NaN stays a NaN.
void narrow_to_bfloat16(std::span<const float> from, uint16_t* to);
void widen_from_bfloat16(std::span<const uint16_t> from, float* to);

}  // namespace troupe
