#include "runtime/kernels/layer_norm.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <class D>
HWY_INLINE auto standardised(D d, const float* values, RowMoments moments) {
  return hn::Mul(hn::Sub(hn::LoadU(d, values), hn::Set(d, moments.mean)),
                 hn::Set(d, moments.inverse_spread));
}

template <class D, class V>
HWY_INLINE V times_gain(D d, V value, const float* gain) {
  return hn::MulAdd(value, hn::LoadU(d, gain), value);
}

void layer_norm(const NormedRows& rows, const float* bias, float epsilon, float* output) {
  const size_t width = rows.input.columns;
  const float share = 1 / static_cast<float>(width);
  const float* gain = rows.gain;
  for (size_t row = 0; row < rows.input.rows; ++row, output += width) {
    const float* x = &rows.input.at(row, 0);
    const float mean =
        share * sum_of(width, [=](auto d, size_t at) HWY_ATTR { return hn::LoadU(d, x + at); });
    const float squares = sum_of(width, [=](auto d, size_t at) HWY_ATTR {
      const auto centred = hn::Sub(hn::LoadU(d, x + at), hn::Set(d, mean));
      return hn::Mul(centred, centred);
    });
    const RowMoments moments{mean, 1 / std::sqrt(share * squares + epsilon)};
    rows.moments[row] = moments;
    for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
      const auto scaled = times_gain(d, standardised(d, x + at, moments), gain + at);
      hn::StoreU(hn::Add(scaled, hn::LoadU(d, bias + at)), d, output + at);
    });
  }
}

void layer_norm_backward(const NormedRows& rows, const float* output_gradients,
                         float* gain_gradients, float* bias_gradients, float* input_gradients,
                         Write write) {
  const size_t width = rows.input.columns;
  const float share = 1 / static_cast<float>(width);
  const float* gain = rows.gain;
  for (size_t row = 0; row < rows.input.rows; ++row) {
    const float* x = &rows.input.at(row, 0);
    const float* from = output_gradients + row * width;
    float* to = input_gradients + row * width;
    const RowMoments moments = rows.moments[row];
    const float mean = share * sum_of(width, [=](auto d, size_t at) HWY_ATTR {
                         const auto gradient = hn::LoadU(d, from + at);
                         add_at(d, gradient, bias_gradients + at);
                         return times_gain(d, gradient, gain + at);
                       });
    const float slope = share * sum_of(width, [=](auto d, size_t at) HWY_ATTR {
                          const auto product =
                              hn::Mul(hn::LoadU(d, from + at), standardised(d, x + at, moments));
                          add_at(d, product, gain_gradients + at);
                          return times_gain(d, product, gain + at);
                        });
    for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
      const auto centred =
          hn::Sub(times_gain(d, hn::LoadU(d, from + at), gain + at), hn::Set(d, mean));
      const auto rest = hn::NegMulAdd(standardised(d, x + at, moments), hn::Set(d, slope), centred);
      write_at(d, hn::Mul(rest, hn::Set(d, moments.inverse_spread)), to + at, write);
    });
  }
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(layer_norm);
HWY_EXPORT(layer_norm_backward);

void layer_norm(const NormedRows& rows, const float* bias, float epsilon, float* output) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(rows, bias, epsilon, output);
}

void layer_norm_backward(const NormedRows& rows, const float* output_gradients,
                         float* gain_gradients, float* bias_gradients, float* input_gradients,
                         Write write) {
  HWY_DYNAMIC_DISPATCH(layer_norm_backward)
  (rows, output_gradients, gain_gradients, bias_gradients, input_gradients, write);
}

}  // namespace troupe
#endif
