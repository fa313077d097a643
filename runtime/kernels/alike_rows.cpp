#include "runtime/kernels/alike_rows.hpp"

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/kernels/products.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/alike_rows.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <size_t kVectors, class Tag>
HWY_INLINE void sum_stretch(Tag d, const float* factors, std::span<const uint32_t> used,
                            const float* b, size_t stride, float* out) {
  hn::Vec<Tag> sums[kVectors];  // NOLINT(*-avoid-c-arrays)
  TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
  for (const size_t k : used) {
    const auto x = hn::Set(d, factors[k]);
    TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(x, hn::LoadU(d, b + k * stride + v * hn::Lanes(d)), sums[v]);
    }
  }
  TROUPE_UNROLL for (size_t v = 0; v < kVectors; ++v)
      hn::StoreU(sums[v], d, out + v * hn::Lanes(d));
}

/// Adds up the `used` rows of `b`, each times its factor.
void sum_scaled_rows(const float* factors, std::span<const uint32_t> used, InputView b,
                     float* out) {
  const Widest d;
  size_t at = 0;
  // A processor with vectors this wide has 32 of them, and whole rows are read fastest.
  for (; hn::Lanes(d) == 16 && at + 16 * hn::Lanes(d) <= b.columns; at += 16 * hn::Lanes(d))
    sum_stretch<16>(d, factors, used, b.data + at, b.stride, out + at);
  for (; at + 8 * hn::Lanes(d) <= b.columns; at += 8 * hn::Lanes(d))
    sum_stretch<8>(d, factors, used, b.data + at, b.stride, out + at);
  for (; at + 4 * hn::Lanes(d) <= b.columns; at += 4 * hn::Lanes(d))
    sum_stretch<4>(d, factors, used, b.data + at, b.stride, out + at);
  for_each_vector(at, b.columns, [&](auto tag, size_t column) HWY_ATTR {
    sum_stretch<1>(tag, factors, used, b.data + column, b.stride, out + column);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {
namespace {

/// Memory that a thread keeps from one product to the next.
struct AlikeWorkspace {
  /// For each column of `a`, whether any two rows differ in it.
  std::vector<uint32_t> differs;
  std::vector<uint32_t> columns;
  Floats a;
  Floats b;
};

/// Adds the product of the columns that differ to `c`.
void add_differing_columns(InputView a, InputView b, OutputView c, AlikeWorkspace& work) {
  work.columns.clear();
  for (uint32_t k = 0; k < a.columns; ++k) {
    if (work.differs[k] != 0) work.columns.push_back(k);
  }
  const size_t depth = work.columns.size();
  work.a.resize(a.rows * depth);
  work.b.resize(depth * b.columns);
  float* next = work.a.data();
  for (size_t row = 0; row < a.rows; ++row) {
    for (const size_t k : work.columns) *next++ = a.data[row * a.stride + k];
  }
  next = work.b.data();
  for (const size_t k : work.columns) next = std::copy_n(&b.at(k, 0), b.columns, next);
  multiply({work.a.data(), a.rows, depth}, {work.b.data(), depth, b.columns}, c, Write::kAdd);
}

}  // namespace

HWY_EXPORT(sum_scaled_rows);

void multiply_alike_rows(InputView a, InputView b, OutputView c) {
  if (a.rows == 0) return;
  thread_local AlikeWorkspace work;
  work.differs.assign(a.columns, 0);
  uint32_t* differs = work.differs.data();
  for (size_t row = 1; row < a.rows; ++row) {
    const float* values = a.data + row * a.stride;
    for (size_t k = 0; k < a.columns; ++k) differs[k] |= values[k] != a.data[k] ? 1U : 0U;
  }
  work.columns.resize(a.columns);
  uint32_t* columns = work.columns.data();
  size_t shared = 0;
  for (uint32_t k = 0; k < a.columns; ++k) {
    columns[shared] = k;
    // Comparing the bits with zero is quicker than comparing floats.
    shared += (std::bit_cast<uint32_t>(a.data[k]) != 0 ? 1U : 0U) & ~differs[k];
  }
  // Sorting the columns out has a cost, which a few shared ones do not repay.
  if (a.rows > 1 && 8 * shared < a.columns) return multiply(a, b, c, Write::kOver);

  HWY_DYNAMIC_DISPATCH(sum_scaled_rows)(a.data, {columns, shared}, b, c.data);
  for (size_t row = 1; row < c.rows; ++row) std::copy_n(c.data, c.columns, &c.at(row, 0));
  if (a.rows > 1) add_differing_columns(a, b, c, work);
}

}  // namespace troupe
#endif
