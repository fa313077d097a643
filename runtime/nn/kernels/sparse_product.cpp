// The non-zeros of `a` are listed once. Then for each panel of columns, a block of `b` small enough
// for the L1 cache is copied out, and each row of `a` adds up the block's rows that it names.

#include "runtime/nn/kernels/sparse_product.hpp"

#include <array>
#include <cstdint>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/nn/kernels/sparse_product.cpp"
#include <hwy/foreach_target.h>

#include "runtime/nn/kernels/copy_matrix-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

using Vector = hn::CappedTag<float, 16>;
constexpr size_t kLanes = hn::MaxLanes(Vector());
/// A row of a panel is added up in registers.
constexpr size_t kVectors = kLanes == 16 ? 5 : 10;
constexpr size_t kPanel = kVectors * kLanes;
/// The rows in a block of `b`.
constexpr size_t kDepth = 80;
/// How much of `a` is listed at a time.
constexpr size_t kMaxRows = 512;
constexpr size_t kMaxColumns = 8 * kDepth;

/// Lists for each block of kDepth columns, and in it for each row.
struct NonZeros {
  Floats values = Floats(kMaxRows * kMaxColumns + kLanes);
  /// Where in the block of `b` the row for each value starts.
  std::vector<int32_t, LineAllocator<int32_t>> offsets = decltype(offsets)(values.size());
  std::vector<uint32_t> ends;
};

void list_non_zeros(InputView a, NonZeros& lists) {
  constexpr size_t kTileRows = 32;
  const Vector d;
  const hn::RebindToSigned<Vector> di;
  HWY_ALIGN std::array<float, kTileRows * kDepth> tile;  // NOLINT(*-member-init)
  float* values = lists.values.data();
  int32_t* offsets = lists.offsets.data();
  size_t count = 0;
  lists.ends.clear();
  for (size_t column = 0; column < a.columns; column += kDepth) {
    if (column + kDepth > a.columns) tile.fill(0);
    for (size_t first = 0; first < a.rows; first += kTileRows) {
      const auto part = a.part(first, column, kTileRows, kDepth);
      copy_matrix(part, {tile.data(), part.rows, part.columns, kDepth}, Write::kOver);
      for (size_t row = 0; row < part.rows; ++row) {
        for (size_t at = 0; at < part.columns; at += kLanes) {
          const auto x = hn::Load(d, &tile[row * kDepth + at]);
          const auto kept = hn::Not(hn::Eq(x, hn::Zero(d)));  // NaN is kept.
          const auto where = hn::Mul(hn::Iota(di, static_cast<int32_t>(at)), hn::Set(di, kPanel));
          hn::StoreU(hn::Compress(x, kept), d, values + count);
          hn::StoreU(hn::Compress(where, hn::RebindMask(di, kept)), di, offsets + count);
          count += hn::CountTrue(d, kept);
        }
        lists.ends.push_back(static_cast<uint32_t>(count));
      }
    }
  }
}

/// Adds one block's share to `panel`, which the first block overwrites. Meanwhile it fetches
/// `next`.
void add_block(const NonZeros& lists, size_t first_list, size_t rows, const float* block,
               float* panel, InputView next) {
  if (next.transposed) next = next.transpose();
  const size_t fetches_per_row = (next.rows + rows - 1) / rows;
  size_t fetched = 0;
  const Vector d;
  const float* values = lists.values.data();
  const int32_t* offsets = lists.offsets.data();
  size_t at = first_list == 0 ? 0 : lists.ends[first_list - 1];
  for (const uint32_t end : std::span(lists.ends).subspan(first_list, rows)) {
    for (size_t i = 0; i < fetches_per_row && fetched < next.rows; ++i) {
      prefetch<CacheLevel::kL2>(&next.at(fetched++, 0), next.columns);
    }
    hn::Vec<Vector> sums[kVectors];  // NOLINT(*-avoid-c-arrays)
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[v] = first_list == 0 ? hn::Zero(d) : hn::Load(d, panel + v * kLanes);
    }
    for (; at < end; ++at) {
      const auto x = hn::Set(d, values[at]);
      const float* row = block + offsets[at];
      TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(x, hn::Load(d, row + v * kLanes), sums[v]);
      }
    }
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) hn::Store(sums[v], d, panel + v * kLanes);
    panel += kPanel;
  }
}

void multiply_part(InputView a, InputView b, OutputView c, Write write) {
  thread_local NonZeros lists;
  thread_local Floats panel(kMaxRows * kPanel);
  HWY_ALIGN std::array<float, kDepth * kPanel> block{};
  list_non_zeros(a, lists);
  for (size_t column = 0; column < b.columns; column += kPanel) {
    for (size_t row = 0; row < b.rows; row += kDepth) {
      const auto part = b.part(row, column, kDepth, kPanel);
      copy_matrix(part, {block.data(), part.rows, part.columns, kPanel}, Write::kOver);
      const bool panel_ends = row + kDepth >= b.rows;
      const size_t next_column =
          panel_ends && column + kPanel < b.columns ? column + kPanel : column;
      add_block(lists, row / kDepth * a.rows, a.rows, block.data(), panel.data(),
                b.part(panel_ends ? 0 : row + kDepth, next_column, kDepth, kPanel));
    }
    const auto part = c.part(0, column, c.rows, kPanel);
    copy_matrix({panel.data(), part.rows, part.columns, kPanel}, part, write);
  }
}

void sparse_product(InputView a, InputView b, OutputView c, Write write) {
  for (size_t row = 0; row < a.rows; row += kMaxRows) {
    for (size_t column = 0; column < a.columns; column += kMaxColumns) {
      multiply_part(a.part(row, column, kMaxRows, kMaxColumns),
                    b.part(column, 0, kMaxColumns, b.columns), c.part(row, 0, kMaxRows, c.columns),
                    column == 0 ? write : Write::kAdd);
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
