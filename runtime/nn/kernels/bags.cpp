#include "runtime/nn/kernels/bags.hpp"

#include <type_traits>

#include "runtime/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/nn/kernels/bags.cpp"
#include <hwy/foreach_target.h>

#include "runtime/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// How many members ahead a wide row is fetched.
constexpr uint32_t kAhead = 16;

/// Calls `visit(bag's offset, begin, end, weight of a member)` for each bag.
template <class Visit>
HWY_INLINE void for_each_bag(const Bags& bags, Visit visit) {
  const float* weights = bags.weights;
  uint32_t begin = 0;
  size_t offset = 0;
  for (const uint32_t end : bags.ends) {
    const float scale = bags.mean && end > begin ? 1 / static_cast<float>(end - begin) : 1;
    if (weights == nullptr) {
      visit(offset, begin, end, [=](uint32_t) { return scale; });
    } else {
      visit(offset, begin, end, [=](uint32_t i) { return scale * weights[i]; });
    }
    begin = end;
    offset += bags.width;
  }
}

/// Covers a row with calls of `step(tag, count of vectors, offset)`, so that each piece of it can
/// stay in registers while a bag's members go by.
template <class Step>
HWY_INLINE void for_each_piece(size_t width, Step step) {
  constexpr std::integral_constant<size_t, 8> kMany;
  const Widest widest;
  size_t at = 0;
  for (; at + kMany * hn::Lanes(widest) <= width; at += kMany * hn::Lanes(widest)) {
    step(widest, kMany, at);
  }
  for_each_vector(at, width, [&](auto d, size_t rest) HWY_ATTR {
    step(d, std::integral_constant<size_t, 1>(), rest);
  });
}

void sum_bags(const Bags& bags, const float* const* rows, float* sums) {
  const uint32_t* members = bags.members;
  const uint32_t total = bags.ends.empty() ? 0 : bags.ends.back();
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for_each_piece(bags.width, [&](auto d, auto vectors, size_t at) HWY_ATTR {
      constexpr size_t kCount = decltype(vectors)::value;
      const size_t lanes = hn::Lanes(d);
      hn::Vec<decltype(d)> sum[kCount];  // NOLINT(*-avoid-c-arrays)
      TROUPE_UNROLL for (auto& part : sum) part = hn::Zero(d);
      for (uint32_t i = begin; i < end; ++i) {
        if (kCount > 1 && i + kAhead < total)
          prefetch(rows[members[i + kAhead]] + at, kCount * lanes);
        const float* row = rows[members[i]] + at;
        const auto scale = hn::Set(d, weight(i));
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
          sum[v] = hn::MulAdd(scale, hn::LoadU(d, row + v * lanes), sum[v]);
        }
      }
      TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
        hn::StoreU(sum[v], d, sums + offset + at + v * lanes);
      }
    });
  });
}

void spread_over_bags(const Bags& bags, const float* sum_gradients, float* row_gradients) {
  const uint32_t* members = bags.members;
  const size_t width = bags.width;
  const uint32_t total = bags.ends.empty() ? 0 : bags.ends.back();
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for_each_piece(width, [&](auto d, auto vectors, size_t at) HWY_ATTR {
      constexpr size_t kCount = decltype(vectors)::value;
      const size_t lanes = hn::Lanes(d);
      hn::Vec<decltype(d)> gradient[kCount];  // NOLINT(*-avoid-c-arrays)
      TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
        gradient[v] = hn::LoadU(d, sum_gradients + offset + at + v * lanes);
      }
      for (uint32_t i = begin; i < end; ++i) {
        if (kCount > 1 && i + kAhead < total) {
          prefetch(row_gradients + members[i + kAhead] * width + at, kCount * lanes);
        }
        float* row = row_gradients + members[i] * width + at;
        const auto scale = hn::Set(d, weight(i));
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
          hn::StoreU(hn::MulAdd(scale, gradient[v], hn::LoadU(d, row + v * lanes)), d,
                     row + v * lanes);
        }
      }
    });
  });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(sum_bags);
HWY_EXPORT(spread_over_bags);

void sum_bags(const Bags& bags, const float* const* rows, float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_bags)(bags, rows, sums);
}

void spread_over_bags(const Bags& bags, const float* sum_gradients, float* row_gradients) {
  HWY_DYNAMIC_DISPATCH(spread_over_bags)(bags, sum_gradients, row_gradients);
}

}  // namespace troupe
#endif
