// This kernel adds up a tile of a few rows of `c` in registers. It uses only those rows of `b`
// whose column of `a` is non-zero somewhere in the tile. After ReLU, most units are nearly always
// on or nearly always off, so tiles skip almost as much work as single rows would, with far fewer
// loads.

#include "runtime/kernels/sparse_product.hpp"

#include <array>
#include <cstdint>
#include <numeric>
#include <span>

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
/// How many rows and columns of `a` are taken at a time. That much fits in the L2 cache, together
/// with a panel of `b`.
constexpr size_t kMaxRows = 512;
constexpr size_t kMaxDepth = 512;
/// If `a` has at least this many rows, a panel of `b` is worth copying even if it could be read in
/// place.
constexpr size_t kManyRows = 64;

constexpr size_t round_up(size_t size) { return (size + kLanes - 1) / kLanes * kLanes; }

struct Tile {
  /// The tile's rows. The last tile may repeat rows to fill up, so only the first `count` are
  /// written.
  std::array<uint32_t, kTileRows> rows{};
  size_t count = 0;
  /// The columns of `a` that are not all zero in these rows.
  std::span<const int32_t> used;
};

/// Memory that a thread keeps from one product to the next.
struct Workspace {
  Floats a;
  Floats b;
  Floats c;
  std::vector<uint32_t> order;
  std::vector<Tile> tiles;
  std::vector<int32_t, AlignedAllocator<int32_t>> used;
};

/// Returns a copy of `from`, kept in `memory`, that is not transposed and whose rows are padded
/// with zeros to whole vectors.
InputView padded_copy(InputView from, Floats& memory) {
  const size_t stride = round_up(from.columns);
  memory.resize(from.rows * stride);
  for (size_t row = 1; row <= from.rows && stride > from.columns; ++row) {
    hn::Store(hn::Zero(Vector()), Vector(), &memory[row * stride - kLanes]);
  }
  copy_matrix(from, {memory.data(), from.rows, from.columns, stride}, Write::kOver);
  return {memory.data(), from.rows, from.columns, stride};
}

bool is_in_whole_vectors(const auto& matrix) {
  return !matrix.transposed && matrix.columns % kLanes == 0;
}

/// Orders the rows by how many zeros they have, with a counting sort, so that rows which are mostly
/// zero share tiles.
void sort_by_zeros(InputView a, std::vector<uint32_t>& order) {
  constexpr size_t kSampled = 64;
  const Vector d;
  std::array<uint8_t, kMaxRows> zeros{};
  std::array<uint32_t, kSampled + 2> starts{};
  for (size_t row = 0; row < a.rows; ++row) {
    for (size_t at = 0; at < std::min(a.columns, kSampled); at += kLanes) {
      zeros[row] += hn::CountTrue(d, hn::Eq(hn::LoadU(d, &a.at(row, at)), hn::Zero(d)));
    }
    ++starts[zeros[row] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (uint32_t row = 0; row < a.rows; ++row) order[starts[zeros[row]]++] = row;
}

/// Writes `offset` plus the number of each lane that is set in `mask` to `out`, and returns the end
/// of what it wrote. It may overwrite up to one vector from `out`.
HWY_INLINE int32_t* write_set_lanes(hn::Mask<Vector> mask, int32_t offset, int32_t* out) {
  const hn::RebindToSigned<Vector> di;
#if HWY_TARGET <= HWY_AVX3
  hn::StoreU(hn::Compress(hn::Iota(di, offset), hn::RebindMask(di, mask)), di, out);
#else
  // Without AVX-512, Highway 1.0's `Compress` copies its whole table to the stack at every call.
  static constexpr auto kSetBits = [] {
    std::array<std::array<uint8_t, kLanes>, size_t{1} << kLanes> table{};
    for (size_t bits = 0; bits < table.size(); ++bits) {
      size_t count = 0;
      for (uint8_t bit = 0; bit < kLanes; ++bit) {
        if ((bits >> bit & 1) != 0) table[bits][count++] = bit;
      }
    }
    return table;
  }();
  std::array<uint8_t, sizeof(uint64_t)> bits{};
  hn::StoreMaskBits(Vector(), mask, bits.data());
  const auto lanes = hn::LoadU(hn::Rebind<uint8_t, Vector>(), kSetBits[bits[0]].data());
  hn::StoreU(hn::Add(hn::PromoteTo(di, lanes), hn::Set(di, offset)), di, out);
#endif
  return out + hn::CountTrue(Vector(), mask);
}

void make_tiles(InputView a, Workspace& work) {
  const Vector d;
  work.tiles.clear();
  work.used.resize((a.rows / kTileRows + 1) * round_up(a.columns));
  int32_t* next = work.used.data();
  for (size_t first = 0; first < a.rows; first += kTileRows) {
    Tile& tile = work.tiles.emplace_back();
    tile.count = std::min(kTileRows, a.rows - first);
    for (size_t i = 0; i < kTileRows; ++i) tile.rows[i] = work.order[first + i % tile.count];
    const int32_t* begin = next;
    for (size_t at = 0; at < a.columns; at += kLanes) {
      auto any = hn::Zero(d);
      TROUPE_UNROLL for (const uint32_t row : tile.rows) {
        any = hn::Or(any, hn::LoadU(d, a.data + row * a.stride + at));
      }
      const auto kept = hn::Not(hn::Eq(any, hn::Zero(d)));  // NaN is kept.
      next = write_set_lanes(kept, static_cast<int32_t>(at), next);
    }
    tile.used = {begin, next};
  }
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
  for (const int32_t k : tile.used) {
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

void multiply_part(InputView a, InputView b, OutputView c, Write write) {
  thread_local Workspace work;
  const bool rows_are_units = a.transposed;
  if (!is_in_whole_vectors(a)) a = padded_copy(a, work.a);
  work.order.resize(a.rows);
  std::iota(work.order.begin(), work.order.end(), 0);
  if (rows_are_units) sort_by_zeros(a, work.order);
  make_tiles(a, work);

  const size_t panels = (b.columns - 1) / (kTileVectors * kLanes) + 1;
  const size_t width = round_up((b.columns - 1) / panels + 1);
  for (size_t column = 0; column < b.columns; column += width) {
    InputView panel = b.part(0, column, b.rows, width);
    if (!is_in_whole_vectors(panel) || a.rows >= kManyRows) panel = padded_copy(panel, work.b);
    const OutputView result = c.part(0, column, c.rows, width);
    if (is_in_whole_vectors(result)) {
      multiply_panel(work.tiles, a, panel, result, write);
      continue;
    }
    work.c.resize(c.rows * width);
    multiply_panel(work.tiles, a, panel, {work.c.data(), c.rows, width}, Write::kOver);
    copy_matrix({work.c.data(), c.rows, result.columns, width}, result, write);
  }
}

void sparse_product(InputView a, InputView b, OutputView c, Write write) {
  for (size_t k = 0; k < a.columns; k += kMaxDepth) {
    for (size_t row = 0; row < a.rows; row += kMaxRows) {
      multiply_part(a.part(row, k, kMaxRows, kMaxDepth), b.part(k, 0, kMaxDepth, b.columns),
                    c.part(row, 0, kMaxRows, c.columns), k == 0 ? write : Write::kAdd);
    }
  }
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
