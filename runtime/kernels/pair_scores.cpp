#include "runtime/kernels/pair_scores.hpp"

#include <cmath>

#include "runtime/kernels/products.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/pair_scores.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// This is added to a squared distance, so that the derivative at a distance of 0 is finite.
constexpr float kLeastSquare = 1e-20F;

template <class D>
HWY_INLINE auto gap_at(D d, const float* a, const float* b, size_t at) {
  return hn::Sub(hn::LoadU(d, a + at), hn::LoadU(d, b + at));
}

template <class D, class V>
HWY_INLINE V modulus(D d, V real, V imaginary) {
  return hn::Sqrt(
      hn::MulAdd(real, real, hn::MulAdd(imaginary, imaginary, hn::Set(d, kLeastSquare))));
}

HWY_INLINE float score_pair(Similarity similarity, const float* a, const float* b, size_t width) {
  switch (similarity) {
    case Similarity::kDot:
      return dot_of(a, b, width);
    case Similarity::kL1:
      return -sum_of(width,
                     [=](auto d, size_t at) HWY_ATTR { return hn::Abs(gap_at(d, a, b, at)); });
    case Similarity::kL2:
      return -std::sqrt(kLeastSquare + sum_of(width, [=](auto d, size_t at) HWY_ATTR {
                          return hn::Mul(gap_at(d, a, b, at), gap_at(d, a, b, at));
                        }));
    case Similarity::kComplex:
      break;
  }
  return -sum_of(width / 2, [=](auto d, size_t at) HWY_ATTR {
    return modulus(d, gap_at(d, a, b, at), gap_at(d, a, b, width / 2 + at));
  });
}

HWY_INLINE void pair_backward(Similarity similarity, const float* a, const float* b, size_t width,
                              float gradient, float* to_a, float* to_b) {
  const auto pull_together = [=](auto d, size_t at, auto slope) HWY_ATTR {
    add_at(d, hn::Neg(slope), to_a + at);
    add_at(d, slope, to_b + at);
  };
  switch (similarity) {
    case Similarity::kDot:
      add_to(b, gradient, to_a, width);
      return add_to(a, gradient, to_b, width);
    case Similarity::kL1:
      return for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
        pull_together(
            d, at, hn::Mul(hn::CopySign(hn::Set(d, 1), gap_at(d, a, b, at)), hn::Set(d, gradient)));
      });
    case Similarity::kL2:
      return for_each_vector(
          0, width,
          [=, scale = -gradient / score_pair(similarity, a, b, width)](auto d, size_t at)
              HWY_ATTR { pull_together(d, at, hn::Mul(gap_at(d, a, b, at), hn::Set(d, scale))); });
    case Similarity::kComplex:
      break;
  }
  for_each_vector(0, width / 2, [=](auto d, size_t at) HWY_ATTR {
    const auto real = gap_at(d, a, b, at);
    const auto imaginary = gap_at(d, a, b, width / 2 + at);
    const auto scale = hn::Div(hn::Set(d, gradient), modulus(d, real, imaginary));
    pull_together(d, at, hn::Mul(real, scale));
    pull_together(d, width / 2 + at, hn::Mul(imaginary, scale));
  });
}

/// Calls `visit(query, candidate)` for every pair. It takes the candidates a few at a time, so that
/// they stay in the L1 cache.
template <class Visit>
HWY_INLINE void for_each_pair(size_t queries, size_t candidates, Visit visit) {
  constexpr size_t kTile = 16;
  for (size_t first = 0; first < candidates; first += kTile) {
    for (size_t i = 0; i < queries; ++i) {
      for (size_t j = first; j < std::min(first + kTile, candidates); ++j) visit(i, j);
    }
  }
}

void score_each(Similarity similarity, InputView a, InputView b, OutputView scores) {
  for_each_pair(a.rows, b.rows, [&](size_t i, size_t j) HWY_ATTR {
    scores.at(i, j) = score_pair(similarity, &a.at(i, 0), &b.at(j, 0), a.columns);
  });
}

void each_backward(Similarity similarity, InputView a, InputView b, InputView gradients,
                   OutputView to_a, OutputView to_b) {
  for_each_pair(a.rows, b.rows, [&](size_t i, size_t j) HWY_ATTR {
    pair_backward(similarity, &a.at(i, 0), &b.at(j, 0), a.columns, gradients.at(i, j),
                  &to_a.at(i, 0), &to_b.at(j, 0));
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(score_each);
HWY_EXPORT(each_backward);

void score_pairs(Similarity similarity, InputView queries, InputView candidates,
                 OutputView scores) {
  if (similarity == Similarity::kDot && queries.rows > 1)
    return multiply(queries, candidates.transpose(), scores, Write::kOver);
  HWY_DYNAMIC_DISPATCH(score_each)(similarity, queries, candidates, scores);
}

void score_pairs_backward(Similarity similarity, InputView queries, InputView candidates,
                          InputView score_gradients, OutputView query_gradients,
                          OutputView candidate_gradients) {
  if (similarity == Similarity::kDot && queries.rows > 1) {
    multiply(score_gradients, candidates, query_gradients, Write::kAdd);
    return multiply(score_gradients.transpose(), queries, candidate_gradients, Write::kAdd);
  }
  HWY_DYNAMIC_DISPATCH(each_backward)
  (similarity, queries, candidates, score_gradients, query_gradients, candidate_gradients);
}

}  // namespace troupe
#endif
