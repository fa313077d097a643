#include "runtime/nn/kernels/bags.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/nn/kernels/bags.cpp"
#include <hwy/foreach_target.h>

#include "runtime/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// How many members ahead a wide row is fetched.
constexpr uint32_t kAhead = 8;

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

HWY_INLINE void prefetch_row(const float* row, size_t width) {
  for (size_t at = 0; at < width; at += 16) __builtin_prefetch(row + at);
  __builtin_prefetch(row + width - 1);
}

HWY_INLINE void add_scaled(const float* from, float scale, float* to, size_t width) {
  for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, from + at), hn::LoadU(d, to + at)), d,
               to + at);
  });
}

void sum_bags(const Bags& bags, const float* const* rows, float* sums) {
  const uint32_t* members = bags.members;
  const size_t width = bags.width;
  const uint32_t total = bags.ends.empty() ? 0 : bags.ends.back();
  for_each_bag(bags, [=](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    float* sum = sums + offset;
    if (width < 32) {  // Narrow sums stay in a register.
      for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
        auto part = hn::Zero(d);
        for (uint32_t i = begin; i < end; ++i) {
          part = hn::MulAdd(hn::Set(d, weight(i)), hn::LoadU(d, rows[members[i]] + at), part);
        }
        hn::StoreU(part, d, sum + at);
      });
      return;
    }
    std::fill_n(sum, width, 0.0F);
    for (uint32_t i = begin; i < end; ++i) {
      if (i + kAhead < total) prefetch_row(rows[members[i + kAhead]], width);
      add_scaled(rows[members[i]], weight(i), sum, width);
    }
  });
}

void spread_over_bags(const Bags& bags, const float* sum_gradients, float* row_gradients) {
  const uint32_t* members = bags.members;
  const size_t width = bags.width;
  const uint32_t total = bags.ends.empty() ? 0 : bags.ends.back();
  for_each_bag(bags, [=](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    const float* gradient = sum_gradients + offset;
    if (width < 32) {
      for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
        const auto part = hn::LoadU(d, gradient + at);
        for (uint32_t i = begin; i < end; ++i) {
          float* to = row_gradients + members[i] * width + at;
          hn::StoreU(hn::MulAdd(hn::Set(d, weight(i)), part, hn::LoadU(d, to)), d, to);
        }
      });
      return;
    }
    for (uint32_t i = begin; i < end; ++i) {
      if (i + kAhead < total) prefetch_row(row_gradients + members[i + kAhead] * width, width);
      add_scaled(gradient, weight(i), row_gradients + members[i] * width, width);
    }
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
