// This header lists the set bits of a mask. It is compiled once for each instruction set, which is
// why its include guard toggles.
#if defined(TROUPE_BIT_POSITIONS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TROUPE_BIT_POSITIONS_INL_HPP
#undef TROUPE_BIT_POSITIONS_INL_HPP
#else
#define TROUPE_BIT_POSITIONS_INL_HPP
#endif

#include <bit>
#include <cstdint>

#include "runtime/base/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// Writes the position of each set bit, plus `offset`, to `out`, and returns the end of what it
/// wrote. It may overwrite up to one vector past that end.
HWY_INLINE uint32_t* write_positions(uint64_t bits, size_t offset, uint32_t* out) {
#if HWY_TARGET <= HWY_AVX3
  const hn::ScalableTag<uint32_t> d;
  TROUPE_UNROLL for (size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const uint64_t some = bits >> at;
    const auto kept = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&some));
    hn::StoreU(hn::Compress(hn::Iota(d, static_cast<uint32_t>(offset + at)), kept), d, out);
    out += hn::CountTrue(d, kept);
  }
#else
  for (; bits != 0; bits &= bits - 1) {
    *out++ = static_cast<uint32_t>(offset) + static_cast<uint32_t>(std::countr_zero(bits));
  }
#endif
  return out;
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
