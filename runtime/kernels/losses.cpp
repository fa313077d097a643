#include "runtime/kernels/losses.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/losses.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

float softmax(std::span<float> values, float scale) {
  const Widest widest;
  auto peaks = hn::Set(widest, values[0]);
  size_t next = 0;
  for (; next + hn::Lanes(widest) <= values.size(); next += hn::Lanes(widest)) {
    peaks = hn::Max(peaks, hn::LoadU(widest, &values[next]));
  }
  float peak = hn::GetLane(hn::MaxOfLanes(widest, peaks));
  for (; next < values.size(); ++next) peak = std::max(peak, values[next]);
  const float total = sum_of(values.size(), [=](auto d, size_t at) HWY_ATTR {
    const auto power =
        exp_of(d, hn::Mul(hn::Sub(hn::LoadU(d, &values[at]), hn::Set(d, peak)), hn::Set(d, scale)));
    hn::StoreU(power, d, &values[at]);
    return power;
  });
  for_each_vector(0, values.size(), [=, share = 1 / total](auto d, size_t at) HWY_ATTR {
    hn::StoreU(hn::Mul(hn::LoadU(d, &values[at]), hn::Set(d, share)), d, &values[at]);
  });
  return std::log(total) + scale * peak;
}

float softplus(std::span<float> values, const float* weights) {
  return sum_of(values.size(), [=](auto d, size_t at) HWY_ATTR {
    const auto weight = weights == nullptr ? hn::Set(d, 1) : hn::LoadU(d, weights + at);
    auto slope = hn::Zero(d);
    const auto term = softplus_of(d, hn::LoadU(d, &values[at]), slope);
    hn::StoreU(hn::Mul(slope, weight), d, &values[at]);
    return hn::Mul(term, weight);
  });
}

float cubed_norm(std::span<const float> row, bool complex, float scale, float* gradient) {
  const size_t size = complex ? row.size() / 2 : row.size();
  return sum_of(size, [=](auto d, size_t at) HWY_ATTR {
    const auto real = hn::LoadU(d, &row[at]);
    const auto imaginary = complex ? hn::LoadU(d, &row[size + at]) : hn::Zero(d);
    const auto square = hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
    const auto length = hn::Sqrt(square);
    if (gradient != nullptr) {
      const auto slope = hn::Mul(length, hn::Set(d, 3 * scale));
      add_at(d, hn::Mul(slope, real), gradient + at);
      if (complex) add_at(d, hn::Mul(slope, imaginary), gradient + size + at);
    }
    return hn::Mul(square, length);
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(softmax);
HWY_EXPORT(softplus);
HWY_EXPORT(cubed_norm);

float softmax(std::span<float> values, float scale) {
  return HWY_DYNAMIC_DISPATCH(softmax)(values, scale);
}

float softplus(std::span<float> values, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(softplus)(values, weights);
}

float cubed_norm(std::span<const float> row, bool complex, float scale, float* gradient) {
  return HWY_DYNAMIC_DISPATCH(cubed_norm)(row, complex, scale, gradient);
}

}  // namespace troupe
#endif
