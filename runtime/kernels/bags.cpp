#include "runtime/kernels/bags.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "runtime/base/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/bags.cpp"
#include <hwy/foreach_target.h>

#include "runtime/base/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

/// Calls `visit(offset, begin, end, weight)` for each bag. Its sum starts at `offset`, its members
/// are [begin, end), and `weight(i)` gives the weight of member i.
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

void sum_by_bag(const Bags& bags, const float* const* rows, float* sums) {
  const uint32_t* members = bags.members;
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for_each_vector(0, bags.width, [&](auto d, size_t at) HWY_ATTR {
      auto sum = hn::Zero(d);
      for (uint32_t i = begin; i < end; ++i) {
        sum = hn::MulAdd(hn::Set(d, weight(i)), hn::LoadU(d, rows[members[i]] + at), sum);
      }
      hn::StoreU(sum, d, sums + offset + at);
    });
  });
}

void spread_by_bag(const Bags& bags, const float* sum_gradients, float* rows) {
  const uint32_t* members = bags.members;
  const size_t width = bags.width;
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for_each_vector(0, width, [&](auto d, size_t at) HWY_ATTR {
      const auto gradient = hn::LoadU(d, sum_gradients + offset + at);
      for (uint32_t i = begin; i < end; ++i) {
        float* row = rows + members[i] * width + at;
        hn::StoreU(hn::MulAdd(hn::Set(d, weight(i)), gradient, hn::LoadU(d, row)), d, row);
      }
    });
  });
}

void pair_up(const Bags& bags, const float* const* rows, float* sums, float* pairs) {
  const uint32_t* members = bags.members;
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for_each_vector(0, bags.width, [&](auto d, size_t at) HWY_ATTR {
      auto sum = hn::LoadU(d, sums + offset + at);
      auto pair = hn::LoadU(d, pairs + offset + at);
      for (uint32_t i = begin; i < end; ++i) {
        const auto value = hn::Mul(hn::Set(d, weight(i)), hn::LoadU(d, rows[members[i]] + at));
        pair = hn::MulAdd(value, sum, pair);
        sum = hn::Add(sum, value);
      }
      hn::StoreU(sum, d, sums + offset + at);
      hn::StoreU(pair, d, pairs + offset + at);
    });
  });
}

void spread_by_pair(const Bags& bags, const float* const* rows, const float* sums,
                    const float* pair_gradients, float* row_gradients) {
  const uint32_t* members = bags.members;
  const size_t width = bags.width;
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for_each_vector(0, width, [&](auto d, size_t at) HWY_ATTR {
      const auto sum = hn::LoadU(d, sums + offset + at);
      const auto gradient = hn::LoadU(d, pair_gradients + offset + at);
      for (uint32_t i = begin; i < end; ++i) {
        const auto scale = hn::Set(d, weight(i));
        const auto others = hn::NegMulAdd(scale, hn::LoadU(d, rows[members[i]] + at), sum);
        float* out = row_gradients + members[i] * width + at;
        hn::StoreU(hn::MulAdd(hn::Mul(scale, gradient), others, hn::LoadU(d, out)), d, out);
      }
    });
  });
}

void list_uses(const Bags& bags, BagsByRow& by_row) {
  uint32_t* next = by_row.starts.data() + 1;
  for_each_bag(bags, [&](size_t offset, uint32_t begin, uint32_t end, auto weight) HWY_ATTR {
    for (uint32_t i = begin; i < end; ++i) {
      by_row.uses[next[bags.members[i]]++] = {static_cast<uint32_t>(offset), weight(i)};
    }
  });
}

/// Cuts each row into pieces that fit in registers, and calls `step(tag, vectors in the piece, row,
/// offset in the row, the row's uses)` for each piece.
template <class Step>
HWY_INLINE void for_each_piece(const BagsByRow& bags, size_t rows, Step step) {
  constexpr std::integral_constant<size_t, 8> kMany;
  constexpr std::integral_constant<size_t, 1> kOne;
  const Widest widest;
  for (size_t row = 0; row < rows; ++row) {
    const std::span uses(bags.uses.data() + bags.starts[row],
                         bags.uses.data() + bags.starts[row + 1]);
    size_t at = 0;
    for (; at + kMany * hn::Lanes(widest) <= bags.width; at += kMany * hn::Lanes(widest)) {
      step(widest, kMany, row, at, uses);
    }
    for_each_vector(at, bags.width,
                    [&](auto d, size_t rest) HWY_ATTR { step(d, kOne, row, rest, uses); });
  }
}

void sum_by_row(const BagsByRow& bags, std::span<const float* const> rows, float* sums) {
  constexpr size_t kAhead = 24;
  for_each_piece(
      bags, rows.size(), [&](auto d, auto vectors, size_t row, size_t at, auto uses) HWY_ATTR {
        constexpr size_t kCount = decltype(vectors)::value;
        const size_t lanes = hn::Lanes(d);
        if (row + kAhead < rows.size())
          prefetch<CacheLevel::kL2>(rows[row + kAhead] + at, kCount * lanes);
        hn::Vec<decltype(d)> piece[kCount];  // NOLINT(*-avoid-c-arrays)
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) piece[v] =
            hn::LoadU(d, rows[row] + at + v * lanes);
        for (const BagsByRow::Use use : uses) {
          TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
            float* sum = sums + use.offset + at + v * lanes;
            hn::StoreU(hn::MulAdd(hn::Set(d, use.weight), piece[v], hn::LoadU(d, sum)), d, sum);
          }
        }
      });
}

void spread_by_row(const BagsByRow& bags, const float* sum_gradients, std::span<float> rows,
                   Write write) {
  for_each_piece(
      bags, rows.size() / bags.width,
      [&](auto d, auto vectors, size_t row, size_t at, auto uses) HWY_ATTR {
        constexpr size_t kCount = decltype(vectors)::value;
        const size_t lanes = hn::Lanes(d);
        float* out = &rows[row * bags.width + at];
        hn::Vec<decltype(d)> piece[kCount];  // NOLINT(*-avoid-c-arrays)
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
          piece[v] = write == Write::kAdd ? hn::LoadU(d, out + v * lanes) : hn::Zero(d);
        }
        for (const BagsByRow::Use use : uses) {
          TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) {
            const auto gradient = hn::LoadU(d, sum_gradients + use.offset + at + v * lanes);
            piece[v] = hn::MulAdd(hn::Set(d, use.weight), gradient, piece[v]);
          }
        }
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) hn::StoreU(piece[v], d, out + v * lanes);
      });
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(sum_by_bag);
HWY_EXPORT(spread_by_bag);
HWY_EXPORT(pair_up);
HWY_EXPORT(spread_by_pair);
HWY_EXPORT(list_uses);
HWY_EXPORT(sum_by_row);
HWY_EXPORT(spread_by_row);

void sum_bags(const Bags& bags, const float* const* rows, float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_by_bag)(bags, rows, sums);
}

void spread_over_bags(const Bags& bags, const float* sum_gradients, std::span<float> row_gradients,
                      Write write) {
  if (write == Write::kOver) std::fill(row_gradients.begin(), row_gradients.end(), 0.0F);
  HWY_DYNAMIC_DISPATCH(spread_by_bag)(bags, sum_gradients, row_gradients.data());
}

void pair_up_bags(const Bags& bags, const float* const* rows, float* sums, float* pairs) {
  HWY_DYNAMIC_DISPATCH(pair_up)(bags, rows, sums, pairs);
}

void spread_over_pairs(const Bags& bags, const float* const* rows, const float* sums,
                       const float* pair_gradients, float* row_gradients) {
  HWY_DYNAMIC_DISPATCH(spread_by_pair)(bags, rows, sums, pair_gradients, row_gradients);
}

void list_by_row(const Bags& bags, size_t rows, BagsByRow& by_row) {
  by_row.width = bags.width;
  by_row.uses.resize(bags.ends.empty() ? 0 : bags.ends.back());
  // This is a counting sort. Each row's start is first stored one place late, and advances as
  // `list_uses` lists the row's uses, until it is the start of the next row.
  by_row.starts.assign(rows + 2, 0);
  for (size_t i = 0; i < by_row.uses.size(); ++i) ++by_row.starts[bags.members[i] + 2];
  std::partial_sum(by_row.starts.begin(), by_row.starts.end(), by_row.starts.begin());
  HWY_DYNAMIC_DISPATCH(list_uses)(bags, by_row);
}

void sum_bags(const BagsByRow& bags, std::span<const float* const> rows, std::span<float> sums) {
  std::fill(sums.begin(), sums.end(), 0.0F);
  HWY_DYNAMIC_DISPATCH(sum_by_row)(bags, rows, sums.data());
}

void spread_over_bags(const BagsByRow& bags, const float* sum_gradients,
                      std::span<float> row_gradients, Write write) {
  HWY_DYNAMIC_DISPATCH(spread_by_row)(bags, sum_gradients, row_gradients, write);
}

}  // namespace troupe
#endif
