// This kernel adds up a tile of a few rows of `c` in registers. It uses only those rows of `b`
// whose column of `a` is non-zero somewhere in the tile. Tiles skip almost as much work as single
// rows would, with far fewer loads.

#include "runtime/kernels/sparse_product.hpp"

#include <array>
#include <cstdint>
#include <span>

#include "runtime/kernels/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/sparse_product.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/prefetch.hpp"
#include "runtime/kernels/copy_matrix-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

using Vector = hn::CappedTag<float, 16>;
constexpr size_t kLanes = hn::MaxLanes(Vector());
constexpr size_t kTileRows = kLanes == 16 ? 5 : 4;
constexpr size_t kTileVectors = kLanes == 16 ? 5 : 3;
/// If `a` has at least this many rows, a panel of `b` is worth copying even if it could be read in
/// place.
constexpr size_t kManyRows = 64;

constexpr size_t round_up(size_t size) { return (size + kLanes - 1) / kLanes * kLanes; }

/// Memory that a thread keeps from one product to the next.
struct Workspace {
  Floats a;
  Floats b;
  Floats c;
  Tiling tiling;
};

bool is_in_whole_vectors(const auto& matrix) {
  return !matrix.transposed && matrix.columns % kLanes == 0;
}

template <size_t kVectors>
HWY_NOINLINE void multiply_tile(const Tile& tile, InputView a, InputView b, OutputView c,
                                Write write) {
  const Vector d;
  std::array<const float*, kTileRows> rows{};
  hn::Vec<Vector> sums[kTileRows][kVectors];  // NOLINT(*-avoid-c-arrays)
  TROUPE_UNROLL for (size_t i = 0; i < kTileRows; ++i) {
    rows[i] = a.data + tile.rows[i] * a.stride;
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[i][v] = hn::Zero(d);
      prefetch<CacheLevel::kL2>(c.data + tile.rows[i] * c.stride + v * kLanes);
    }
  }
  for (const size_t k : tile.used) {
    hn::Vec<Vector> piece[kVectors];  // NOLINT(*-avoid-c-arrays)
    const float* row = b.data + k * b.stride;
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) piece[v] = hn::LoadU(d, row + v * kLanes);
    TROUPE_UNROLL for (size_t i = 0; i < kTileRows; ++i) {
      const auto x = hn::Set(d, rows[i][k]);
      TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[i][v] = hn::MulAdd(x, piece[v], sums[i][v]);
      }
    }
  }
  TROUPE_UNROLL for (size_t i = 0; i < kTileRows; ++i) {
    float* row = c.data + tile.rows[i] * c.stride;
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      if (i < tile.count) put(d, sums[i][v], row + v * kLanes, write);
    }
  }
}

/// Multiplies every tile by one panel, which is a slice of `b` and `c` that is a few vectors wide.
template <size_t kVectors = kTileVectors>
void multiply_panel(std::span<const Tile> tiles, InputView a, InputView b, OutputView c,
                    Write write) {
  if constexpr (kVectors > 1) {
    if (round_up(b.columns) < kVectors * kLanes) {
      return multiply_panel<kVectors - 1>(tiles, a, b, c, write);
    }
  }
  for (const Tile& tile : tiles) multiply_tile<kVectors>(tile, a, b, c, write);
}

void multiply_block(InputView a, InputView b, OutputView c, Write write) {
  thread_local Workspace work;
  if (a.transposed) a = padded_copy(a, work.a);
  work.tiling.make(a, kTileRows);

  const size_t panels = (b.columns - 1) / (kTileVectors * kLanes) + 1;
  const size_t width = round_up((b.columns - 1) / panels + 1);
  for (size_t column = 0; column < b.columns; column += width) {
    InputView panel = b.part(0, column, b.rows, width);
    if (!is_in_whole_vectors(panel) || a.rows >= kManyRows) panel = padded_copy(panel, work.b);
    const OutputView result = c.part(0, column, c.rows, width);
    if (is_in_whole_vectors(result)) {
      multiply_panel(work.tiling.tiles, a, panel, result, write);
      continue;
    }
    work.c.resize(c.rows * width);
    multiply_panel(work.tiling.tiles, a, panel, {work.c.data(), c.rows, width}, Write::kOver);
    copy_matrix({work.c.data(), c.rows, result.columns, width}, result, write);
  }
}

void sparse_product(InputView a, InputView b, OutputView c, Write write) {
  for_each_block(a, b, c, write, multiply_block);
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(sparse_product);

void sparse_product(InputView a, InputView b, OutputView c, Write write) {
  HWY_DYNAMIC_DISPATCH(sparse_product)(a, b, c, write);
}

}  // namespace troupe
#endif
