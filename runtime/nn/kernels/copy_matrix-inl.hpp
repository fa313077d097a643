// Compiled once for each instruction set, hence the guard.
#if defined(TROUPE_COPY_MATRIX_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TROUPE_COPY_MATRIX_INL_HPP
#undef TROUPE_COPY_MATRIX_INL_HPP
#else
#define TROUPE_COPY_MATRIX_INL_HPP
#endif

#include "runtime/floats.hpp"
#include "runtime/nn/kernels/matrix_view.hpp"
#include "runtime/prefetch.hpp"
#include "runtime/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <class D>
HWY_INLINE void put(D d, hn::Vec<D> x, float* to, Write write) {
  // GCC would turn a plain copy into `rep movs`, which is slow for short rows.
  hn::StoreU(hn::Add(x, write == Write::kAdd ? hn::LoadU(d, to) : hn::Zero(d)), d, to);
}

#if HWY_TARGET != HWY_SCALAR
/// Turns four rows of `from` into four columns of `to`, as far as whole vectors go.
/// Returns how many columns of `from` that was.
HWY_INLINE size_t transpose_four_rows(const float* from, size_t from_stride, size_t columns,
                                      float* to, size_t to_stride, Write write) {
  const hn::FixedTag<float, 4> d;
  size_t at = 0;
  for (; at + 4 <= columns; at += 4) {
    const auto row = [&](size_t i) HWY_ATTR { return hn::LoadU(d, from + i * from_stride + at); };
    const auto low02 = hn::InterleaveLower(d, row(0), row(2));
    const auto low13 = hn::InterleaveLower(d, row(1), row(3));
    const auto high02 = hn::InterleaveUpper(d, row(0), row(2));
    const auto high13 = hn::InterleaveUpper(d, row(1), row(3));
    put(d, hn::InterleaveLower(d, low02, low13), to + at * to_stride, write);
    put(d, hn::InterleaveUpper(d, low02, low13), to + (at + 1) * to_stride, write);
    put(d, hn::InterleaveLower(d, high02, high13), to + (at + 2) * to_stride, write);
    put(d, hn::InterleaveUpper(d, high02, high13), to + (at + 3) * to_stride, write);
  }
  return at;
}
#else
HWY_INLINE size_t transpose_four_rows(const float*, size_t, size_t, float*, size_t, Write) {
  return 0;
}
#endif

/// The two have the same shape, and either may be transposed.
HWY_INLINE void copy_matrix(InputView from, OutputView to, Write write) {
  constexpr size_t kAhead = 8;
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
  // In strips, so that the lines of `to` are filled while they are in the L1 cache.
  constexpr size_t kStrip = 80;
  for (size_t first = 0; first < from.columns; first += kStrip) {
    const size_t columns = std::min(kStrip, from.columns - first);
    for (size_t row = 0; row < from.rows; row += 4) {
      const size_t rows = std::min<size_t>(4, from.rows - row);
      for (size_t i = row + kAhead; i < std::min(row + kAhead + 4, from.rows); ++i)
        prefetch(&from.at(i, first), columns);
      const size_t done = rows < 4 ? 0
                                   : transpose_four_rows(&from.at(row, first), from.stride, columns,
                                                         &to.at(row, first), to.stride, write);
      for (size_t column = first + done; column < first + columns; ++column) {
        for (size_t i = row; i < row + rows; ++i) {
          to.at(i, column) = from.at(i, column) + (write == Write::kAdd ? to.at(i, column) : 0);
        }
      }
    }
  }
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
