// This header holds what the Highway kernels share. It is compiled once for each instruction set,
// which is why its include guard toggles.
#if defined(TROUPE_SIMD_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TROUPE_SIMD_INL_HPP
#undef TROUPE_SIMD_INL_HPP
#else
#define TROUPE_SIMD_INL_HPP
#endif

#include <hwy/highway.h>

/// Unrolls the loop that follows. Put it before a short loop over an array of vectors, so that they
/// stay in registers.
#define TROUPE_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Widest = hn::ScalableTag<float>;

/// Covers [begin, end) with calls of `step(tag, offset)`. It uses the widest vectors first and then
/// narrower ones, so that nothing past the end is touched.
template <class Step>
HWY_INLINE void for_each_vector(size_t begin, size_t end, Step step) {
  const Widest widest;
  const hn::CappedTag<float, 8> eight;
  const hn::CappedTag<float, 2> two;
  const hn::CappedTag<float, 1> one;
  size_t at = begin;
  for (; at + hn::Lanes(widest) <= end; at += hn::Lanes(widest)) step(widest, at);
  for (; at + hn::Lanes(eight) <= end; at += hn::Lanes(eight)) step(eight, at);
  for (; at + hn::Lanes(two) <= end; at += hn::Lanes(two)) step(two, at);
  if (at < end) step(one, at);
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
