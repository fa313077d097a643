// The instruction vdpbf16ps adds two products to each of sixteen sums, and wants the operands of
// those two side by side. Libraries therefore store `b` with its rows in fixed pairs, but then a
// column of `a` can be skipped only if its partner is zero too. This kernel stores the rows of `b`
// singly, and interleaves whichever two a tile needs next as it loads them.

#include "runtime/kernels/bf16_product.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "runtime/kernels/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/bf16_product.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/prefetch.hpp"
#include "runtime/kernels/copy_matrix-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3

constexpr size_t kFloatLanes = 16;
/// A strip is the 32 columns that one vector of bfloat16 holds.
constexpr size_t kStrip = 32;
constexpr size_t kPanelStrips = 3;
constexpr size_t kPairRows = 4;

using Halves = std::vector<uint16_t, AlignedAllocator<uint16_t>>;

/// Memory that a thread keeps from one product to the next.
struct Bf16Workspace {
  Tiling tiling;
  Floats transposed;
  Floats c;
  Halves a;
  Halves b;
};

// Highway 1.0 has no target with the three instructions below, so they are written in assembly.

HWY_INLINE __m256i to_bf16(__m512 values) {
  __m256i halves;
  asm("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(values));
  return halves;
}

HWY_INLINE __m512i to_bf16(__m512 low, __m512 high) {
  __m512i halves;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(low), "v"(high));
  return halves;
}

HWY_INLINE __m512 add_pair_products(__m512 sums, __m512i a, __m512i b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}

/// Returns the lanes of the vector at column `at` that lie before column `end`.
HWY_INLINE __mmask16 lanes_before(size_t end, size_t at) {
  return static_cast<__mmask16>((1U << std::min(kFloatLanes, end - std::min(at, end))) - 1);
}

/// The room that one row of a tile takes in `pack_tiles`.
size_t packed_width(const Tile& tile) { return (tile.used.size() + 1) / 2 * 2; }

/// Writes the values that each row of each tile has in the tile's columns, filled up with a zero to
/// whole pairs.
void pack_tiles(InputView a, std::span<const Tile> tiles, Halves& packed) {
  packed.resize(tiles.size() * kPairRows * (a.columns + 1) + kFloatLanes);
  uint16_t* start = packed.data();
  for (const Tile& tile : tiles) {
    for (size_t i = 0; i < kPairRows; ++i, start += packed_width(tile)) {
      const float* row = a.data + tile.rows[i] * a.stride;
      uint16_t* out = start;
      for (size_t at = 0; at < a.columns; at += kFloatLanes) {
        const auto used = static_cast<__mmask16>(tile.pattern[at / 64] >> at % 64);
        const __m512 values = _mm512_maskz_loadu_ps(used, row + at);
        _mm256_storeu_epi16(out, to_bf16(_mm512_mask_compress_ps(values, used, values)));
        out += std::popcount(used);
      }
      *out = 0;
    }
  }
}

/// Writes a panel's rows as whole strips. Interleaving works within each quarter of a vector, so
/// the columns are stored in the order that makes them come out of it in their own.
void pack_panel(InputView panel, size_t strips, Halves& packed) {
  const __m512i order = _mm512_set_epi64(7, 3, 6, 2, 5, 1, 4, 0);
  packed.resize(panel.rows * strips * kStrip);
  uint16_t* out = packed.data();
  for (size_t k = 0; k < panel.rows; ++k) {
    const auto load = [&](size_t at) HWY_ATTR {
      return _mm512_maskz_loadu_ps(lanes_before(panel.columns, at),
                                   panel.data + k * panel.stride + at);
    };
    for (size_t at = 0; at < strips * kStrip; at += kStrip, out += kStrip) {
      const __m512i halves = to_bf16(load(at), load(at + kFloatLanes));
      _mm512_store_si512(out, _mm512_maskz_permutexvar_epi64(0xff, order, halves));
    }
  }
}

template <size_t kStrips>
HWY_NOINLINE void multiply_pairs(const Tile& tile, const uint16_t* a, const uint16_t* b,
                                 OutputView c, Write write) {
  constexpr size_t kVectors = 2 * kStrips;
  __m512 sums[kPairRows][kVectors];  // NOLINT(*-avoid-c-arrays)
  TROUPE_UNROLL for (size_t i = 0; i < kPairRows; ++i) {
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[i][v] = _mm512_setzero_ps();
      prefetch<CacheLevel::kL2>(c.data + tile.rows[i] * c.stride + v * kFloatLanes);
    }
  }
  const size_t width = packed_width(tile);
  const uint32_t* used = tile.used.data();
  for (size_t k = 0; k < width; k += 2) {
    __m512i pairs[kPairRows];  // NOLINT(*-avoid-c-arrays)
    TROUPE_UNROLL for (size_t i = 0; i < kPairRows; ++i) {
      pairs[i] = _mm512_maskz_broadcastd_epi32(0xffff, _mm_loadu_si32(a + i * width + k));
    }
    TROUPE_UNROLL for (size_t s = 0; s < kStrips; ++s) {
      const __m512i first = _mm512_load_si512(b + (used[k] * kStrips + s) * kStrip);
      const __m512i second = _mm512_load_si512(b + (used[k + 1] * kStrips + s) * kStrip);
      const __m512i low = _mm512_unpacklo_epi16(first, second);
      const __m512i high = _mm512_unpackhi_epi16(first, second);
      TROUPE_UNROLL for (size_t i = 0; i < kPairRows; ++i) {
        sums[i][2 * s] = add_pair_products(sums[i][2 * s], pairs[i], low);
        sums[i][2 * s + 1] = add_pair_products(sums[i][2 * s + 1], pairs[i], high);
      }
    }
  }
  TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const __mmask16 lanes = v + 2 < kVectors ? 0xffff : lanes_before(c.columns, v * kFloatLanes);
    TROUPE_UNROLL for (size_t i = 0; i < kPairRows; ++i) {
      if (i >= tile.count) continue;
      float* out = c.data + tile.rows[i] * c.stride + v * kFloatLanes;
      if (write == Write::kAdd) sums[i][v] += _mm512_maskz_loadu_ps(lanes, out);
      _mm512_mask_storeu_ps(out, lanes, sums[i][v]);
    }
  }
}

/// Multiplies every tile by one panel, which is a slice of `b` and `c` that is a few strips wide.
template <size_t kStrips = kPanelStrips>
void multiply_strips(Bf16Workspace& work, InputView panel, OutputView c, Write write) {
  if constexpr (kStrips > 1) {
    if (panel.columns <= (kStrips - 1) * kStrip) {
      return multiply_strips<kStrips - 1>(work, panel, c, write);
    }
  }
  pack_panel(panel, kStrips, work.b);
  const uint16_t* a = work.a.data();
  for (const Tile& tile : work.tiling.tiles) {
    multiply_pairs<kStrips>(tile, a, work.b.data(), c, write);
    a += kPairRows * packed_width(tile);
  }
}

void multiply_bf16_block(InputView a, InputView b, OutputView c, Write write) {
  thread_local Bf16Workspace work;
  if (a.transposed) a = padded_copy(a, work.transposed);
  work.tiling.make(a, kPairRows);
  pack_tiles(a, work.tiling.tiles, work.a);

  size_t strips_left = (b.columns - 1) / kStrip + 1;
  for (size_t column = 0; strips_left > 0;) {
    const size_t strips = strips_left / ((strips_left - 1) / kPanelStrips + 1);
    InputView panel = b.part(0, column, b.rows, strips * kStrip);
    if (panel.transposed) panel = padded_copy(panel, work.transposed);
    const OutputView result = c.part(0, column, c.rows, panel.columns);
    column += panel.columns;
    strips_left -= strips;
    if (!result.transposed) {
      multiply_strips(work, panel, result, write);
      continue;
    }
    const size_t stride = strips * kStrip;
    work.c.resize(c.rows * stride);
    multiply_strips(work, panel, {work.c.data(), c.rows, result.columns, stride}, Write::kOver);
    copy_matrix({work.c.data(), c.rows, result.columns, stride}, result, write);
  }
}

bool has_bf16_products() { return __builtin_cpu_supports("avx512bf16"); }

void bf16_product(InputView a, InputView b, OutputView c, Write write) {
  for_each_block(a, b, c, write, multiply_bf16_block);
}

#else

bool has_bf16_products() { return false; }

void bf16_product(InputView /*a*/, InputView /*b*/, OutputView /*c*/, Write /*write*/) {
  throw std::logic_error("this processor has no bfloat16 products");
}

#endif

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(has_bf16_products);
HWY_EXPORT(bf16_product);

bool has_bf16_products() { return HWY_DYNAMIC_DISPATCH(has_bf16_products)(); }

void bf16_product(InputView a, InputView b, OutputView c, Write write) {
  HWY_DYNAMIC_DISPATCH(bf16_product)(a, b, c, write);
}

}  // namespace troupe
#endif
