// This file copies and transposes matrices. Highway compiles it once for each instruction set,
// which is why it has a toggling guard in place of `#pragma once`.
#if defined(TROUPE_COPY_MATRIX_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TROUPE_COPY_MATRIX_INL_HPP
#undef TROUPE_COPY_MATRIX_INL_HPP
#else
#define TROUPE_COPY_MATRIX_INL_HPP
#endif

#include "runtime/base/aligned_vector.hpp"
#include "runtime/base/prefetch.hpp"
#include "runtime/base/simd-inl.hpp"
#include "runtime/kernels/matrix_view.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <class D>
HWY_INLINE void put(D d, hn::Vec<D> x, float* to, Write write) {
  // Adding zero keeps GCC from turning a plain copy into `rep movs`, which is slow for short rows.
  hn::StoreU(hn::Add(x, write == Write::kAdd ? hn::LoadU(d, to) : hn::Zero(d)), d, to);
}

#if HWY_TARGET != HWY_SCALAR
/// Loads four floats from every fourth row, side by side in one vector.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* from, size_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + hn::Lanes(half) * stride, stride),
                       load_blocks(half, from, stride));
  }
}

/// Transposes as many rows as a vector has lanes, four columns at a time. Returns how many columns
/// of `from` it handled.
template <class D>
HWY_INLINE size_t transpose_rows(D d, InputView from, float* to, size_t to_stride, Write write) {
  size_t at = 0;
  for (; at + 4 <= from.columns; at += 4) {
    // The processor does not see the next rows coming. Every four steps fetch a line of each.
    const size_t share = hn::Lanes(d) / 4;
    const float* next = from.data + (hn::Lanes(d) + at / 4 % 4 * share) * from.stride;
    TROUPE_UNROLL for (size_t i = 0; i < share; ++i) {
      prefetch<CacheLevel::kL2>(next + i * from.stride + at / 16 * 16);
    }
    const auto rows = [&](size_t i) HWY_ATTR {
      return load_blocks(d, from.data + i * from.stride + at, from.stride);
    };
    const auto low02 = hn::InterleaveLower(d, rows(0), rows(2));
    const auto low13 = hn::InterleaveLower(d, rows(1), rows(3));
    const auto high02 = hn::InterleaveUpper(d, rows(0), rows(2));
    const auto high13 = hn::InterleaveUpper(d, rows(1), rows(3));
    put(d, hn::InterleaveLower(d, low02, low13), to + at * to_stride, write);
    put(d, hn::InterleaveUpper(d, low02, low13), to + (at + 1) * to_stride, write);
    put(d, hn::InterleaveLower(d, high02, high13), to + (at + 2) * to_stride, write);
    put(d, hn::InterleaveUpper(d, high02, high13), to + (at + 3) * to_stride, write);
  }
  return at;
}
#else
template <class D>
HWY_INLINE size_t transpose_rows(D, InputView, float*, size_t, Write) {
  return 0;
}
#endif

/// Copies or adds `from` to `to`. They must have the same shape, and either may be transposed.
HWY_INLINE void copy_matrix(InputView from, OutputView to, Write write) {
  if (from.transposed) {
    from = from.transpose();
    to = to.transpose();
  }
  if (!to.transposed) {
    if (from.stride == from.columns && to.stride == to.columns) {
      from = {from.data, 1, from.rows * from.columns};
    }
    for (size_t row = 0; row < from.rows; ++row) {
      const float* in = from.data + row * from.stride;
      float* out = to.data + row * to.stride;
      for_each_vector(0, from.columns, [=](auto d, size_t at) HWY_ATTR {
        put(d, hn::LoadU(d, in + at), out + at, write);
      });
    }
    return;
  }
  const hn::CappedTag<float, 16> d;
  for (size_t row = 0; row < from.rows; row += hn::Lanes(d)) {
    const InputView rows = from.part(row, 0, hn::Lanes(d), from.columns);
    const size_t done =
        rows.rows < hn::Lanes(d) ? 0 : transpose_rows(d, rows, &to.at(row, 0), to.stride, write);
    for (size_t column = done; column < from.columns; ++column) {
      for (size_t i = row; i < row + rows.rows; ++i) {
        to.at(i, column) = from.at(i, column) + (write == Write::kAdd ? to.at(i, column) : 0);
      }
    }
  }
}

/// Returns a copy of `from`, kept in `memory`, that is not transposed and whose rows are padded
/// with zeros to whole vectors.
inline InputView padded_copy(InputView from, Floats& memory) {
  const hn::CappedTag<float, 16> d;
  const size_t stride = hwy::RoundUpTo(from.columns, hn::Lanes(d));
  memory.resize(from.rows * stride);
  for (size_t row = 1; row <= from.rows && stride > from.columns; ++row) {
    hn::Store(hn::Zero(d), d, &memory[row * stride - hn::Lanes(d)]);
  }
  copy_matrix(from, {memory.data(), from.rows, from.columns, stride}, Write::kOver);
  return {memory.data(), from.rows, from.columns, stride};
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
