#include "runtime/kernels/bfloat16.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/bfloat16.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

void narrow_to_bfloat16(std::span<const float> from, uint16_t* to) {
  for_each_vector(0, from.size(), [=](auto d, size_t at) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> u;
    const hn::RebindToSigned<decltype(d)> i;
    const hn::Rebind<uint16_t, decltype(d)> narrow;
    const auto x = hn::LoadU(d, &from[at]);
    const auto bits = hn::BitCast(u, x);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(u, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, is_odd), hn::Set(u, 0x7fff)));
    const auto half = hn::IfThenElse(hn::RebindMask(u, hn::IsNaN(x)), hn::Set(u, 0x7fc0), rounded);
    hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(i, half)), narrow, to + at);
  });
}

void widen_from_bfloat16(std::span<const uint16_t> from, float* to) {
  for_each_vector(0, from.size(), [=](auto d, size_t at) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> u;
    const hn::Rebind<uint16_t, decltype(d)> narrow;
    const auto half = hn::PromoteTo(u, hn::LoadU(narrow, &from[at]));
    hn::StoreU(hn::BitCast(d, hn::ShiftLeft<16>(half)), d, to + at);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(narrow_to_bfloat16);
HWY_EXPORT(widen_from_bfloat16);

void narrow_to_bfloat16(std::span<const float> from, uint16_t* to) {
  HWY_DYNAMIC_DISPATCH(narrow_to_bfloat16)(from, to);
}

void widen_from_bfloat16(std::span<const uint16_t> from, float* to) {
  HWY_DYNAMIC_DISPATCH(widen_from_bfloat16)(from, to);
}

}  // namespace troupe
#endif
