#pragma once

#include <cstdint>
#include <span>

namespace troupe {

/// Lists of row numbers, one after another. Bag b is members[ends[b - 1], ends[b]).
struct Bags {
  std::span<const uint32_t> ends;
  const uint32_t* members;
  /// One for each member, or null if all are 1.
  const float* weights;
  size_t width;
  /// Whether each bag's sum is divided by its size.
  bool mean;
};

/// Writes the weighted sum of each bag's rows. An empty bag gives zeros.
void sum_bags(const Bags& bags, const float* const* rows, float* sums);

/// The way back: adds each bag's gradient to those of its rows, which lie one after another.
void spread_over_bags(const Bags& bags, const float* sum_gradients, float* row_gradients);

}  // namespace troupe
