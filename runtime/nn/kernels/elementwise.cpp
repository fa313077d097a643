#include "runtime/nn/kernels/elementwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/nn/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "runtime/nn/kernels/copy_matrix-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <pb::Function kFunction, class D, class V>
HWY_INLINE V value_of(D d, V x) {
  if constexpr (kFunction == pb::RELU) {
    return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x);
  } else if constexpr (kFunction == pb::TANH) {
    return hn::MulAdd(x, hn::Zero(d), hn::Tanh(d, x));  // Tanh alone turns NaN into 1.
  } else if constexpr (kFunction == pb::SIGMOID) {
    const V half = hn::Set(d, 0.5F);
    return hn::MulAdd(value_of<pb::TANH>(d, hn::Mul(x, half)), half, half);
  } else {
    return x;
  }
}

/// `gradient` times the function's slope where its value is `y`.
template <pb::Function kFunction, class D, class V>
HWY_INLINE V times_slope(D d, V y, V gradient) {
  if constexpr (kFunction == pb::RELU) {
    return hn::IfThenElseZero(hn::Gt(y, hn::Zero(d)), gradient);
  } else if constexpr (kFunction == pb::TANH) {
    return hn::Mul(gradient, hn::NegMulAdd(y, y, hn::Set(d, 1)));
  } else if constexpr (kFunction == pb::SIGMOID) {
    return hn::Mul(gradient, hn::NegMulAdd(y, y, y));
  } else {
    return gradient;
  }
}

/// Calls `use` with the function as a compile-time constant.
template <class Use>
HWY_INLINE void with_function(pb::Function function, Use use) {
  switch (function) {
    case pb::LINEAR:
      return use(std::integral_constant<pb::Function, pb::LINEAR>());
    case pb::RELU:
      return use(std::integral_constant<pb::Function, pb::RELU>());
    case pb::TANH:
      return use(std::integral_constant<pb::Function, pb::TANH>());
    case pb::SIGMOID:
      return use(std::integral_constant<pb::Function, pb::SIGMOID>());
  }
}

void copy(InputView from, OutputView to, Write write) { copy_matrix(from, to, write); }

void add_scaled(const float* from, float scale, std::span<float> to) {
  for_each_vector(0, to.size(), [=](auto d, size_t at) HWY_ATTR {
    const auto sum = hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, from + at), hn::LoadU(d, &to[at]));
    hn::StoreU(sum, d, &to[at]);
  });
}

void activate(pb::Function function, std::span<float> values, std::span<const float> bias) {
  const size_t width = bias.empty() ? values.size() : bias.size();
  with_function(function, [=](auto constant) HWY_ATTR {
    for (float* row = values.data(); row < values.data() + values.size(); row += width) {
      for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
        auto x = hn::LoadU(d, row + at);
        if (!bias.empty()) x = hn::Add(x, hn::LoadU(d, &bias[at]));
        hn::StoreU(value_of<decltype(constant)::value>(d, x), d, row + at);
      });
    }
  });
}

void activate_backward(pb::Function function, const float* outputs, std::span<float> gradients,
                       std::span<float> sums) {
  const size_t width = sums.empty() ? gradients.size() : sums.size();
  std::fill(sums.begin(), sums.end(), 0.0F);
  with_function(function, [=](auto constant) HWY_ATTR {
    for (size_t row = 0; row < gradients.size(); row += width) {
      for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
        const auto gradient = times_slope<decltype(constant)::value>(
            d, hn::LoadU(d, outputs + row + at), hn::LoadU(d, &gradients[row + at]));
        hn::StoreU(gradient, d, &gradients[row + at]);
        if (!sums.empty()) hn::StoreU(hn::Add(gradient, hn::LoadU(d, &sums[at])), d, &sums[at]);
      });
    }
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(copy);
HWY_EXPORT(add_scaled);
HWY_EXPORT(activate);
HWY_EXPORT(activate_backward);

void copy(InputView from, OutputView to, Write write) {
  HWY_DYNAMIC_DISPATCH(copy)(from, to, write);
}

void add_scaled(const float* from, float scale, std::span<float> to) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(from, scale, to);
}

void activate(pb::Function function, std::span<float> values, std::span<const float> bias) {
  HWY_DYNAMIC_DISPATCH(activate)(function, values, bias);
}

void activate_backward(pb::Function function, const float* outputs, std::span<float> gradients,
                       std::span<float> bias_gradients) {
  HWY_DYNAMIC_DISPATCH(activate_backward)(function, outputs, gradients, bias_gradients);
}

}  // namespace troupe
#endif
