#include "runtime/kernels/tiles.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/tiles.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/bit_positions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

constexpr size_t kWordBits = 64;

/// Returns a bit for each of up to 64 values, which is set unless the value is zero.
HWY_INLINE uint64_t non_zero_bits(const float* values, size_t count) {
  uint64_t bits = 0;
  for_each_vector(0, count, [&](auto d, size_t at) HWY_ATTR {
    uint64_t some = 0;
    hn::StoreMaskBits(d, hn::Not(hn::Eq(hn::LoadU(d, values + at), hn::Zero(d))),
                      reinterpret_cast<uint8_t*>(&some));
    bits |= some << at;
  });
  return bits;
}

/// Finds the rows' patterns, and orders the rows from the fullest to the emptiest.
HWY_INLINE void sort_rows(InputView block, Tiling& tiling) {
  std::array<uint16_t, kBlockSide> zeros{};
  std::array<uint16_t, kBlockSide + 2> starts{};
  tiling.patterns.assign(block.rows, {});
  for (size_t row = 0; row < block.rows; ++row) {
    size_t count = block.columns;
    for (size_t at = 0; at < block.columns; at += kWordBits) {
      const float* values = block.data + row * block.stride + at;
      const uint64_t bits = at + kWordBits <= block.columns
                                ? non_zero_bits(values, kWordBits)
                                : non_zero_bits(values, block.columns - at);
      tiling.patterns[row][at / kWordBits] = bits;
      count -= static_cast<size_t>(std::popcount(bits));
    }
    zeros[row] = static_cast<uint16_t>(count);
    ++starts[count + 1];
  }
  std::partial_sum(starts.begin(), starts.begin() + block.columns + 1, starts.begin());
  tiling.order.resize(block.rows);
  for (uint32_t row = 0; row < block.rows; ++row) tiling.order[starts[zeros[row]]++] = row;
}

/// Of the first few of `rows`, moves the one that differs least from `pattern` to the front.
/// Looking at more rows, or at more of their columns, costs about as much as it saves.
HWY_INLINE void bring_closest_forward(const Pattern& pattern, const Pattern* patterns,
                                      std::span<uint32_t> rows) {
  constexpr size_t kCandidates = 16;
  constexpr size_t kComparedWords = 4;
  size_t best = SIZE_MAX;
  for (size_t i = 0; i < std::min(kCandidates, rows.size()); ++i) {
    int distance = 0;
    TROUPE_UNROLL for (size_t word = 0; word < kComparedWords; ++word) {
      distance += std::popcount(pattern[word] ^ patterns[rows[i]][word]);
    }
    best = std::min(best, static_cast<size_t>(distance) * kCandidates + i);
  }
  std::swap(rows[0], rows[best % kCandidates]);
}

void make_tiles(InputView block, size_t height, Tiling& tiling) {
  sort_rows(block, tiling);
  tiling.tiles.clear();
  tiling.used.resize((block.rows / height + 1) * (block.columns + 1) + kWordBits);
  uint32_t* out = tiling.used.data();
  // With few columns, the search for close rows takes as long as the work that it saves.
  const bool searches = block.columns > kWordBits;
  for (std::span<uint32_t> left = tiling.order; !left.empty();) {
    Tile& tile = tiling.tiles.emplace_back();
    tile.rows.fill(left[0]);
    for (; tile.count < height && !left.empty(); left = left.subspan(1)) {
      if (tile.count > 0 && searches)
        bring_closest_forward(tile.pattern, tiling.patterns.data(), left);
      tile.rows[tile.count++] = left[0];
      const Pattern own = tiling.patterns[left[0]];
      for (size_t word = 0; word < own.size(); ++word) tile.pattern[word] |= own[word];
    }
    const uint32_t* first = out;
    for (size_t at = 0; at < block.columns; at += kWordBits) {
      out = write_positions(tile.pattern[at / kWordBits], at, out);
    }
    tile.used = {first, out};
    *out++ = tile.used.empty() ? 0 : tile.used.back();
  }
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(make_tiles);

void Tiling::make(InputView block, size_t height) {
  HWY_DYNAMIC_DISPATCH(make_tiles)(block, height, *this);
}

}  // namespace troupe
#endif
