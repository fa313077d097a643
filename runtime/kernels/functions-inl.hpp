// This file holds the vector functions that kernels share. Highway compiles it once for each
// instruction set, which is why it has a toggling guard in place of `#pragma once`.
#if defined(TROUPE_FUNCTIONS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TROUPE_FUNCTIONS_INL_HPP
#undef TROUPE_FUNCTIONS_INL_HPP
#else
#define TROUPE_FUNCTIONS_INL_HPP
#endif

#include <hwy/contrib/math/math-inl.h>

#include "messages/graph.pb.h"
#include "runtime/base/aligned_vector.hpp"
#include "runtime/base/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// Applies an activation function to `x`.
template <pb::Function kFunction, class D, class V>
HWY_INLINE V value_of(D d, V x) {
  if constexpr (kFunction == pb::RELU) {
    return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x);
  } else if constexpr (kFunction == pb::TANH) {
    // Tanh alone would turn a NaN into 1. Adding x * 0 keeps it a NaN.
    return hn::MulAdd(x, hn::Zero(d), hn::Tanh(d, x));
  } else if constexpr (kFunction == pb::SIGMOID) {
    const V half = hn::Set(d, 0.5F);
    return hn::MulAdd(value_of<pb::TANH>(d, hn::Mul(x, half)), half, half);
  } else if constexpr (kFunction == pb::SOFTSIGN) {
    return hn::Div(x, hn::Add(hn::Abs(x), hn::Set(d, 1)));
  } else {
    return x;
  }
}

/// Returns `gradient` times the activation function's derivative at the point where its value is
/// `y`.
template <pb::Function kFunction, class D, class V>
HWY_INLINE V times_slope(D d, V y, V gradient) {
  if constexpr (kFunction == pb::RELU) {
    return hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), gradient);
  } else if constexpr (kFunction == pb::TANH) {
    return hn::Mul(gradient, hn::NegMulAdd(y, y, hn::Set(d, 1)));
  } else if constexpr (kFunction == pb::SIGMOID) {
    return hn::Mul(gradient, hn::NegMulAdd(y, y, y));
  } else if constexpr (kFunction == pb::SOFTSIGN) {
    const V rest = hn::Sub(hn::Set(d, 1), hn::Abs(y));
    return hn::Mul(gradient, hn::Mul(rest, rest));
  } else {
    return gradient;
  }
}

/// Returns e^x, for x <= 0. A NaN stays a NaN.
template <class D, class V>
HWY_INLINE V exp_of(D d, V x) {
  return hn::MulAdd(x, hn::Zero(d), hn::Exp(d, hn::Max(x, hn::Set(d, -110))));
}

/// Returns ln(1 + e^x), and sets `slope` to its derivative.
template <class D, class V>
HWY_INLINE V softplus_of(D d, V x, V& slope) {
  const V small = exp_of(d, hn::Neg(hn::Abs(x)));
  const V total = hn::Add(small, hn::Set(d, 1));
  slope = hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, hn::Set(d, 1)), total);
  return hn::Add(hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x), hn::Log(d, total));
}

/// Returns the sum of `term(tag, offset)` over vectors that cover `size` floats.
template <class Term>
HWY_INLINE float sum_of(size_t size, Term term) {
  const Widest widest;
  auto sums = hn::Zero(widest);
  size_t at = 0;
  for (; at + hn::Lanes(widest) <= size; at += hn::Lanes(widest))
    sums = hn::Add(sums, term(widest, at));
  float sum = hn::GetLane(hn::SumOfLanes(widest, sums));
  for (const hn::CappedTag<float, 1> one; at < size; ++at) sum += hn::GetLane(term(one, at));
  return sum;
}

HWY_INLINE float dot_of(const float* a, const float* b, size_t size) {
  return sum_of(size, [=](auto d, size_t at)
                          HWY_ATTR { return hn::Mul(hn::LoadU(d, a + at), hn::LoadU(d, b + at)); });
}

/// Adds the vector `value` to the floats at `to`.
template <class D, class V>
HWY_INLINE void add_at(D d, V value, float* to) {
  hn::StoreU(hn::Add(hn::LoadU(d, to), value), d, to);
}

/// Stores the vector `value` at `to`, or adds it to the floats there.
template <class D, class V>
HWY_INLINE void write_at(D d, V value, float* to, Write write) {
  write == Write::kAdd ? add_at(d, value, to) : hn::StoreU(value, d, to);
}

HWY_INLINE void add_to(const float* from, float scale, float* to, size_t size) {
  for_each_vector(0, size, [=](auto d, size_t at) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, from + at), hn::LoadU(d, to + at)), d,
               to + at);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
