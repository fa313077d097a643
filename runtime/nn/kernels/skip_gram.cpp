// A window's words share its negatives, so its rows are gathered once and meet as two small
// matrices.

#include "runtime/nn/kernels/skip_gram.hpp"

#include <vector>

#include "runtime/floats.hpp"
#include "runtime/nn/kernels/losses.hpp"
#include "runtime/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/nn/kernels/skip_gram.cpp"
#include <hwy/foreach_target.h>

#include "runtime/nn/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

using Lanes16 = hn::CappedTag<float, 16>;
constexpr size_t kStep = hn::MaxLanes(Lanes16());

/// Calls `use(count, offset)` for pieces of `count` vectors, which fit in registers and cover
/// `size`.
template <size_t kMost = 8, class Use>
HWY_INLINE void for_each_piece(size_t size, Use use, size_t at = 0) {
  for (; at + kMost * kStep <= size; at += kMost * kStep)
    use(std::integral_constant<size_t, kMost>(), at);
  if constexpr (kMost > 1) for_each_piece<kMost - 1>(size, use, at);
}

/// The rows that a window has from one table, each padded with zeros to whole vectors.
struct Side {
  Side(const SteppedRows& of, size_t columns)
      : table(of), width(columns), stride((columns + kStep - 1) / kStep * kStep), sum(stride) {}

  const float* row(size_t i) const { return &values[i * stride]; }

  void expect(uint32_t number) const {
    prefetch<CacheLevel::kL2>(table.pulled[number], width);
    if (table.gradients != nullptr)
      prefetch<CacheLevel::kL2>(table.gradients + number * width, width);
  }

  void add(uint32_t number) {
    const size_t end = (numbers.size() + 1) * stride;
    if (values.size() < end) values.resize(end, 0);
    float* to = &values[end - stride];
    const float* from = table.pulled[number];
    const float* gradient = table.gradients == nullptr ? from : table.gradients + number * width;
    for_each_vector(0, width, [=, rate = table.rate](auto d, size_t at) HWY_ATTR {
      hn::StoreU(
          hn::NegMulAdd(hn::Set(d, rate), hn::LoadU(d, gradient + at), hn::LoadU(d, from + at)), d,
          to + at);
    });
    numbers.push_back(number);
  }

  /// Row i's gradient gains the sum over j of slopes[i * own_step + j * other_step] * other.row(j).
  void descend(const Side& other, const float* slopes, size_t own_step, size_t other_step) {
    const Lanes16 d;
    const size_t others = other.numbers.size();
    for (const uint32_t number : numbers) {
      for_each_piece(stride, [&](auto count, size_t at) HWY_ATTR {
        constexpr size_t kCount = decltype(count)::value;
        hn::Vec<Lanes16> sums[kCount];  // NOLINT(*-avoid-c-arrays)
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) sums[v] = hn::Zero(d);
        for (size_t j = 0; j < others; ++j) {
          const auto slope = hn::Set(d, slopes[j * other_step]);
          TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) sums[v] =
              hn::MulAdd(slope, hn::Load(d, other.row(j) + at + v * kStep), sums[v]);
        }
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v)
            hn::Store(sums[v], d, &sum[at + v * kStep]);
      });
      add_to(sum.data(), 1, table.gradients + number * width, width);
      slopes += own_step;
    }
  }

  SteppedRows table;
  size_t width;
  size_t stride;
  std::vector<uint32_t> numbers;
  Floats values;
  Floats sum;
};

/// Returns the window's loss, and leaves the slope of each pair of word and context.
float score_window(const Side& words, const Side& contexts, float importance, Floats& slopes) {
  const size_t each = contexts.numbers.size();
  const size_t pairs = words.numbers.size() * each;
  slopes.assign((pairs + 15) / 16 * 16, kMaskedScore);
  std::fill_n(slopes.data(), pairs, 0.0F);
  for_each_piece(words.stride, [&](auto count, size_t at) HWY_ATTR {
    constexpr size_t kCount = decltype(count)::value;
    const Lanes16 d;
    float* score = slopes.data();
    for (size_t i = 0; i < words.numbers.size(); ++i) {
      hn::Vec<Lanes16> word[kCount];  // NOLINT(*-avoid-c-arrays)
      TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) word[v] =
          hn::Load(d, words.row(i) + at + v * kStep);
      const float* context = contexts.row(0) + at;
      for (size_t j = 0; j < each; ++j, context += contexts.stride) {
        auto sum = hn::Zero(d);
        TROUPE_UNROLL for (size_t v = 0; v < kCount; ++v) sum =
            hn::MulAdd(word[v], hn::Load(d, context + v * kStep), sum);
        *score++ += hn::GetLane(hn::SumOfLanes(d, sum));
      }
    }
  });
  for (size_t at = 0; at < pairs; at += each) slopes[at] *= -1;
  const float loss = sum_of(slopes.size(), [&](auto d, size_t at) HWY_ATTR {
    auto slope = hn::Zero(d);
    const auto term = softplus_of(d, hn::LoadU(d, &slopes[at]), slope);
    hn::StoreU(hn::Mul(slope, hn::Set(d, importance)), d, &slopes[at]);
    return term;
  });
  for (size_t at = 0; at < pairs; at += each) slopes[at] *= -1;
  return loss;
}

double train_windows(const WordWindows& text, const SteppedRows& word_rows,
                     const SteppedRows& context_rows) {
  Side words(word_rows, text.width);
  Side contexts(context_rows, text.width);
  Floats slopes;
  double loss = 0;
  for (size_t centre = 0; centre < text.windows.size(); ++centre) {
    const WordWindows::Window window = text.windows[centre];
    const uint32_t* own = text.contexts + centre * text.contexts_each;
    if (centre + 8 < text.windows.size()) {
      words.expect(text.words[centre + 8]);
      for (size_t j = 0; j < text.contexts_each; ++j) contexts.expect(own[text.contexts_each + j]);
    }
    words.numbers.clear();
    contexts.numbers.clear();
    for (uint32_t i = window.begin; i < window.end; ++i) {
      if (i != centre) words.add(text.words[i]);
    }
    for (size_t j = 0; j < text.contexts_each; ++j) {
      if (j == 0 || own[j] != own[0]) contexts.add(own[j]);
    }
    loss += score_window(words, contexts, window.importance, slopes);
    if (word_rows.gradients == nullptr) continue;
    words.descend(contexts, slopes.data(), contexts.numbers.size(), 1);
    contexts.descend(words, slopes.data(), 1, contexts.numbers.size());
  }
  return loss;
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(train_windows);

double train_windows(const WordWindows& text, const SteppedRows& words,
                     const SteppedRows& contexts) {
  return HWY_DYNAMIC_DISPATCH(train_windows)(text, words, contexts);
}

}  // namespace troupe
#endif
