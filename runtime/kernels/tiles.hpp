#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/aligned_vector.hpp"
#include "runtime/kernels/matrix_view.hpp"

namespace troupe {

/// A product takes this many rows and columns of its left operand at a time. That much fits in the
/// L2 cache, together with a panel of the right operand.
inline constexpr size_t kBlockSide = 512;

/// Cuts the product a b into products of blocks, and calls `multiply(a, b, c, write)` for each.
template <class Multiply>
void for_each_block(InputView a, InputView b, OutputView c, Write write, Multiply multiply) {
  for (size_t k = 0; k < a.columns; k += kBlockSide) {
    for (size_t row = 0; row < a.rows; row += kBlockSide) {
      multiply(a.part(row, k, kBlockSide, kBlockSide), b.part(k, 0, kBlockSide, b.columns),
               c.part(row, 0, kBlockSide, c.columns), k == 0 ? write : Write::kAdd);
    }
  }
}

/// A bit for each column of a block, which is set where a row is not zero. NaN is not zero.
using Pattern = std::array<uint64_t, kBlockSide / 64>;

/// A few rows of a block, which a product works on together.
struct Tile {
  static constexpr size_t kMaxRows = 5;

  /// The last tile may repeat rows to fill up, so only the first `count` are to be written.
  std::array<uint32_t, kMaxRows> rows{};
  size_t count = 0;
  /// The columns that are not all zero in these rows, as bits and as a list. Unless the list is
  /// empty, it is followed in memory by a copy of its last item.
  Pattern pattern{};
  std::span<const uint32_t> used;
};

/// Groups a block's rows into tiles, so that a product can skip the columns that are zero in all of
/// a tile's rows. It puts rows together that have their zeros in the same places, which they often
/// have after ReLU. Not thread-safe.
struct Tiling {
  /// Makes `tiles` for `block`, which must not be transposed. Each has `height` rows.
  void make(InputView block, size_t height);

  std::vector<Tile> tiles;
  std::vector<Pattern> patterns;
  std::vector<uint32_t> order;
  std::vector<uint32_t, AlignedAllocator<uint32_t>> used;
};

}  // namespace troupe
