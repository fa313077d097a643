#include "runtime/kernels/elementwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/copy_matrix-inl.hpp"
#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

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
    case pb::SOFTSIGN:
      return use(std::integral_constant<pb::Function, pb::SOFTSIGN>());
  }
}

void copy(InputView from, OutputView to, Write write) { copy_matrix(from, to, write); }

void add_scaled(const float* from, float scale, std::span<float> to) {
  add_to(from, scale, to.data(), to.size());
}

void multiply_elements(const float* a, const float* b, std::span<float> to, Write write) {
  for_each_vector(0, to.size(), [=](auto d, size_t at) HWY_ATTR {
    write_at(d, hn::Mul(hn::LoadU(d, a + at), hn::LoadU(d, b + at)), &to[at], write);
  });
}

float dot(const float* a, const float* b, size_t size) { return dot_of(a, b, size); }

void keep_highest(const float* values, uint32_t row, std::span<float> highest, uint32_t* rows) {
  for_each_vector(0, highest.size(), [=](auto d, size_t at) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> u;
    const auto x = hn::LoadU(d, values + at);
    const auto so_far = hn::LoadU(d, &highest[at]);
    const auto wins = hn::Or(hn::Gt(x, so_far), hn::IsNaN(x));
    hn::StoreU(hn::IfThenElse(wins, x, so_far), d, &highest[at]);
    hn::StoreU(hn::IfThenElse(hn::RebindMask(u, wins), hn::Set(u, row), hn::LoadU(u, rows + at)), u,
               rows + at);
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
HWY_EXPORT(multiply_elements);
HWY_EXPORT(dot);
HWY_EXPORT(keep_highest);
HWY_EXPORT(activate);
HWY_EXPORT(activate_backward);

void copy(InputView from, OutputView to, Write write) {
  HWY_DYNAMIC_DISPATCH(copy)(from, to, write);
}

void add_scaled(const float* from, float scale, std::span<float> to) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(from, scale, to);
}

void multiply_elements(const float* a, const float* b, std::span<float> to, Write write) {
  HWY_DYNAMIC_DISPATCH(multiply_elements)(a, b, to, write);
}

float dot(const float* a, const float* b, size_t size) {
  return HWY_DYNAMIC_DISPATCH(dot)(a, b, size);
}

void keep_highest(const float* values, uint32_t row, std::span<float> highest, uint32_t* rows) {
  HWY_DYNAMIC_DISPATCH(keep_highest)(values, row, highest, rows);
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
