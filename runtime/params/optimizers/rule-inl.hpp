// This file runs an optimiser's rule over rows. Highway compiles it once for each instruction set,
// which is why it has a toggling guard in place of `#pragma once`.
#if defined(TROUPE_RULE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TROUPE_RULE_INL_HPP
#undef TROUPE_RULE_INL_HPP
#else
#define TROUPE_RULE_INL_HPP
#endif

#include <algorithm>
#include <array>

#include "runtime/base/prefetch.hpp"
#include "runtime/base/simd-inl.hpp"
#include "runtime/params/optimizers/optimizer.hpp"

/// Expands to a plain function that calls the version of an exported `update` that best suits this
/// processor.
#define TROUPE_DISPATCHED(update)                                               \
  [](const pb::Optimizer& settings, uint64_t step, const RowUpdates& updates) { \
    HWY_DYNAMIC_DISPATCH(update)(settings, step, updates);                      \
  }

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <size_t kPlanes, class Rule>
HWY_INLINE void apply_to_row(float* row, const float* gradient, size_t width, size_t stride,
                             float l2, Rule rule) {
  // A long row is prefetched this many floats ahead, because the processor's own prefetching stops
  // at the end of each page.
  constexpr size_t kLongRow = 512;
  for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
    if (at + kLongRow < width) {
      prefetch<CacheLevel::kL2>(gradient + at + kLongRow);
      TROUPE_UNROLL for (size_t p = 0; p <= kPlanes; ++p) {
        prefetch<CacheLevel::kL2>(row + p * stride + at + kLongRow);
      }
    }
    auto w = hn::LoadU(d, row + at);
    auto first = kPlanes > 0 ? hn::LoadU(d, row + stride + at) : w;
    auto second = kPlanes > 1 ? hn::LoadU(d, row + 2 * stride + at) : w;
    rule(d, w, hn::MulAdd(hn::Set(d, l2), w, hn::LoadU(d, gradient + at)), first, second);
    hn::StoreU(w, d, row + at);
    if (kPlanes > 0) hn::StoreU(first, d, row + stride + at);
    if (kPlanes > 1) hn::StoreU(second, d, row + 2 * stride + at);
  });
}

/// Applies the rule to rows of width 1. It gathers them side by side, so that they too fill whole
/// vectors.
template <size_t kPlanes, class Rule>
HWY_INLINE void apply_to_single_weights(const RowUpdates& updates, float l2, Rule rule) {
  constexpr size_t kTile = 64;
  std::array<float, (kPlanes + 1) * kTile> tile{};
  std::array<float, kTile> gradients{};
  for (size_t first = 0; first < updates.rows.size(); first += kTile) {
    const auto rows = updates.rows.subspan(first, std::min(kTile, updates.rows.size() - first));
    for (size_t i = 0; i < rows.size(); ++i) {
      gradients[i] = *updates.gradients[first + i];
      TROUPE_UNROLL for (size_t p = 0; p <= kPlanes; ++p) tile[p * kTile + i] =
          rows[i][p * updates.plane_stride];
    }
    apply_to_row<kPlanes>(tile.data(), gradients.data(), (rows.size() + 15) / 16 * 16, kTile, l2,
                          rule);
    for (size_t i = 0; i < rows.size(); ++i) {
      TROUPE_UNROLL for (size_t p = 0; p <= kPlanes; ++p) rows[i][p * updates.plane_stride] =
          tile[p * kTile + i];
    }
  }
}

/// Calls `rule(tag, weights, gradient + l2 * weights, first plane, second plane)` on vectors that
/// cover every row. The rule changes the weights and its `kPlanes` planes in place.
template <size_t kPlanes, class Rule>
HWY_INLINE void apply_rule(const RowUpdates& updates, float l2, Rule rule) {
  if (updates.width == 1) return apply_to_single_weights<kPlanes>(updates, l2, rule);
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < updates.rows.size(); ++i) {
    if (i + kAhead < updates.rows.size()) {
      prefetch<CacheLevel::kL2>(updates.rows[i + kAhead],
                                kPlanes * updates.plane_stride + updates.width);
      prefetch<CacheLevel::kL2>(updates.gradients[i + kAhead], updates.width);
    }
    apply_to_row<kPlanes>(updates.rows[i], updates.gradients[i], updates.width,
                          updates.plane_stride, l2, rule);
  }
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
