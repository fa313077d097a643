#include "runtime/kernels/attention.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

HWY_INLINE size_t whole_vectors(size_t count) {
  const size_t lanes = hn::Lanes(Widest());
  return (count + lanes - 1) / lanes * lanes;
}

/// Writes the dot product of `vector` with each of the first `count` rows.
HWY_INLINE void dot_with_rows(const float* vector, InputView rows, size_t count, float* dots) {
  for (size_t row = 0; row < count; ++row)
    dots[row] = dot_of(vector, rows.data + row * rows.stride, rows.columns);
}

/// Writes or adds the weighted sum of the first `count` rows.
HWY_INLINE void mix_rows(const float* weights, InputView rows, size_t count, float* to,
                         Write write) {
  for_each_vector(0, rows.columns, [=](auto d, size_t at) HWY_ATTR {
    auto sum = hn::Zero(d);
    for (size_t row = 0; row < count; ++row)
      sum = hn::MulAdd(hn::Set(d, weights[row]), hn::LoadU(d, rows.data + row * rows.stride + at),
                       sum);
    write_at(d, sum, to + at, write);
  });
}

/// Adds `vector` times each weight to the first `count` rows.
HWY_INLINE void spread_over_rows(const float* vector, const float* weights, size_t count,
                                 OutputView rows) {
  for_each_vector(0, rows.columns, [=](auto d, size_t at) HWY_ATTR {
    const auto part = hn::LoadU(d, vector + at);
    for (size_t row = 0; row < count; ++row) {
      float* to = rows.data + row * rows.stride + at;
      hn::StoreU(hn::MulAdd(hn::Set(d, weights[row]), part, hn::LoadU(d, to)), d, to);
    }
  });
}

/// Writes the softmax of a query's scaled scores for the first `count` keys. It works on whole
/// vectors, so `weights` needs room for `whole_vectors(count)` floats.
HWY_INLINE void weigh_keys(const float* query, InputView keys, size_t count, float scale,
                           size_t own_row, float penalty, float* weights) {
  const Widest d;
  const size_t lanes = hn::Lanes(d);
  const size_t padded = whole_vectors(count);
  hn::StoreU(hn::Set(d, -1e30F), d, weights + padded - lanes);
  dot_with_rows(query, keys, count, weights);
  const float unscaled = penalty / scale;
  for (size_t key = 0; key < count && penalty != 0; ++key)
    weights[key] -= unscaled * std::abs(static_cast<float>(own_row) - static_cast<float>(key));
  auto peak = hn::LoadU(d, weights);
  for (size_t at = lanes; at < padded; at += lanes)
    peak = hn::Max(peak, hn::LoadU(d, weights + at));
  peak = hn::MaxOfLanes(d, peak);
  auto total = hn::Zero(d);
  for (size_t at = 0; at < padded; at += lanes) {
    const auto power =
        exp_of(d, hn::Mul(hn::Sub(hn::LoadU(d, weights + at), peak), hn::Set(d, scale)));
    hn::StoreU(power, d, weights + at);
    total = hn::Add(total, power);
  }
  total = hn::SumOfLanes(d, total);
  for (size_t at = 0; at < padded; at += lanes)
    hn::StoreU(hn::Div(hn::LoadU(d, weights + at), total), d, weights + at);
}

void attend(const AttentionHead<const float>& head, AttentionReach reach, OutputView output,
            Floats& scratch) {
  const float scale = 1 / std::sqrt(static_cast<float>(output.columns));
  scratch.resize(whole_vectors(output.rows));
  for (size_t row = 0; row < output.rows; ++row) {
    const size_t seen = reach.causal ? row + 1 : output.rows;
    weigh_keys(&head.queries.at(row, 0), head.keys, seen, scale, row, reach.distance_penalty,
               scratch.data());
    mix_rows(scratch.data(), head.values, seen, &output.at(row, 0), Write::kOver);
  }
}

void attend_backward(const AttentionHead<const float>& head, AttentionReach reach,
                     InputView output_gradients, const AttentionHead<float>& gradients,
                     Floats& scratch) {
  const size_t length = output_gradients.rows;
  const float scale = 1 / std::sqrt(static_cast<float>(output_gradients.columns));
  scratch.resize(2 * whole_vectors(length));
  float* weights = scratch.data();
  float* slopes = weights + whole_vectors(length);
  for (size_t row = 0; row < length; ++row) {
    const size_t seen = reach.causal ? row + 1 : length;
    const float* query = &head.queries.at(row, 0);
    const float* gradient = &output_gradients.at(row, 0);
    weigh_keys(query, head.keys, seen, scale, row, reach.distance_penalty, weights);
    dot_with_rows(gradient, head.values, seen, slopes);
    spread_over_rows(gradient, weights, seen, gradients.values);
    const float mean = dot_of(weights, slopes, seen);
    for (size_t key = 0; key < seen; ++key)
      slopes[key] = scale * weights[key] * (slopes[key] - mean);
    mix_rows(slopes, head.keys, seen, &gradients.queries.at(row, 0), Write::kAdd);
    spread_over_rows(query, slopes, seen, gradients.keys);
  }
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(attend);
HWY_EXPORT(attend_backward);

void attend(const AttentionHead<const float>& head, AttentionReach reach, OutputView output,
            Floats& scratch) {
  HWY_DYNAMIC_DISPATCH(attend)(head, reach, output, scratch);
}

void attend_backward(const AttentionHead<const float>& head, AttentionReach reach,
                     InputView output_gradients, const AttentionHead<float>& gradients,
                     Floats& scratch) {
  HWY_DYNAMIC_DISPATCH(attend_backward)(head, reach, output_gradients, gradients, scratch);
}

}  // namespace troupe
#endif
