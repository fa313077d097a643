#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/aligned_vector.hpp"

namespace troupe {

/// Lists of row numbers, called bags, stored one after another. Bag b is members[ends[b - 1],
/// ends[b]).
struct Bags {
  std::span<const uint32_t> ends;
  const uint32_t* members;
  /// A weight for each member, or null if all the weights are 1.
  const float* weights;
  size_t width;
  /// Whether each bag's sum is divided by its size.
  bool mean;
};

/// Writes the weighted sum of each bag's rows. An empty bag gives zeros.
void sum_bags(const Bags& bags, const float* const* rows, float* sums);

/// The backward pass of `sum_bags`: passes each bag's gradient on to its rows. `row_gradients`
/// holds the rows' gradients one after another.
void spread_over_bags(const Bags& bags, const float* sum_gradients, std::span<float> row_gradients,
                      Write write);

/// Adds each bag's weighted rows to its row of `sums`, and adds the elementwise product of each row
/// with all that came before it to its row of `pairs`. Starting from zeros, that gives the sum of
/// the products of all pairs of rows.
void pair_up_bags(const Bags& bags, const float* const* rows, float* sums, float* pairs);

/// The backward pass of `pair_up_bags`, given the final `sums`. It adds to `row_gradients`.
void spread_over_pairs(const Bags& bags, const float* const* rows, const float* sums,
                       const float* pair_gradients, float* row_gradients);

/// Bags that are listed by row: for each row, the bags that it is in. A batch's wide rows do not
/// fit in the cache, but its sums do, so it is faster to visit each row once and the sums many
/// times.
struct BagsByRow {
  struct Use {
    /// Where the bag's sum starts among the sums, in floats.
    uint32_t offset;
    float weight;
  };
  /// Whether the rows are wide enough, and the sums small enough, for listing by row to pay.
  static bool suits(const Bags& bags) {
    return bags.width >= 64 && bags.ends.size() * bags.width <= 131072;
  }

  size_t width = 0;
  /// The uses of row r are uses[starts[r], starts[r + 1]).
  std::vector<uint32_t> starts;
  std::vector<Use> uses;
};

void list_by_row(const Bags& bags, size_t rows, BagsByRow& by_row);
void sum_bags(const BagsByRow& bags, std::span<const float* const> rows, std::span<float> sums);
void spread_over_bags(const BagsByRow& bags, const float* sum_gradients,
                      std::span<float> row_gradients, Write write);

}  // namespace troupe
