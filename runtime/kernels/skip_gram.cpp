// This kernel copies a batch's rows once, and trains the copies in place. All the words of a window
// share its negatives, so their scores are the product of two small matrices. Six contexts at a
// time are kept in registers.

#include "runtime/kernels/skip_gram.hpp"

#include <array>
#include <vector>

#include "runtime/base/aligned_vector.hpp"
#include "runtime/base/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/skip_gram.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

using Lanes16 = hn::CappedTag<float, 16>;
constexpr size_t kStep = hn::MaxLanes(Lanes16());

constexpr size_t kTogether = 6;
template <class T>
using Six = std::array<T, kTogether>;

/// A copy of one table's rows, padded with zeros to whole vectors. A row of zeros follows the last.
class Side {
 public:
  void take(const SteppedRows& table, size_t width) {
    constexpr size_t kAhead = 6;
    const size_t rows = table.pulled.size();
    const bool steps = table.rate != 0;
    stride_ = (width + kStep - 1) / kStep * kStep;
    values_.resize((rows + 1) * stride_);
    std::fill_n(&values_[rows * stride_], stride_, 0.0F);
    sums_.assign(steps || table.gradients == nullptr ? 0 : values_.size(), 0);
    changed_ = steps ? values_.data() : sums_.data();
    scale_ = steps ? -table.rate : 1;
    for (size_t i = 0; i < rows; ++i) {
      if (i + kAhead < rows) prefetch<CacheLevel::kL2>(table.pulled[i + kAhead], width);
      const float* from = table.pulled[i];
      float* to = &values_[i * stride_];
      // Other threads may change the table, so under SGD the row's starting value is kept where its
      // gradient will go.
      float* before = steps ? table.gradients + i * width : to;
      hn::Store(hn::Zero(Lanes16()), Lanes16(), to + stride_ - kStep);
      for_each_vector(0, width, [=](auto d, size_t at) HWY_ATTR {
        const auto value = hn::LoadU(d, from + at);
        hn::StoreU(value, d, to + at);
        hn::StoreU(value, d, before + at);
      });
    }
  }

  /// Writes each row's gradient. Under SGD, it works that out from how far the copy has moved.
  void leave_gradients(const SteppedRows& table, size_t width) const {
    const float per_step = 1 / scale_;
    for (size_t i = 0; i < table.pulled.size(); ++i) {
      float* gradient = table.gradients + i * width;
      const float* now = changed_ + i * stride_;
      for_each_vector(0, width, [=, steps = table.rate != 0](auto d, size_t at) HWY_ATTR {
        const auto before = steps ? hn::LoadU(d, gradient + at) : hn::Zero(d);
        const auto moved = hn::Sub(hn::LoadU(d, now + at), before);
        hn::StoreU(hn::Mul(moved, hn::Set(d, per_step)), d, gradient + at);
      });
    }
  }

  void expect(size_t row) const { prefetch(&values_[row * stride_], stride_); }
  size_t stride() const { return stride_; }
  const float* values() const { return values_.data(); }
  /// Returns where a gradient, times `scale`, is added: to the rows themselves under SGD, and
  /// otherwise to separate sums.
  float* changed() const { return changed_; }
  float scale() const { return scale_; }
  size_t row_of_zeros() const { return values_.size() - stride_; }

 private:
  size_t stride_ = 0;
  Floats values_;
  Floats sums_;
  float* changed_ = nullptr;
  float scale_ = 1;
};

/// Adds up kStep consecutive vectors from `parts`, each across its lanes. Lane i of the result is
/// the sum of vector i.
template <size_t kCount = kStep>
HWY_INLINE hn::Vec<Lanes16> sum_each(const float* parts) {
  const Lanes16 d;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kCount > 1) {
    const auto low = sum_each<kCount / 2>(parts);
    const auto high = sum_each<kCount / 2>(parts + kCount / 2 * kStep);
    return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
#endif
  return hn::Load(d, parts);
}

/// Scores and trains a window's words against six of its contexts. A row is identified by its
/// offset in a Side.
struct Meeting {
  /// Returns the pairs' loss, and stores in `slopes` the loss's derivative by each pair's score.
  float score(float importance) {
    const Lanes16 d;
    const size_t pairs = word_rows.size() * kTogether;
    const size_t padded = (pairs + kStep - 1) / kStep * kStep;
    if (slopes.size() < padded) {
      slopes.resize(padded);
      parts.assign(padded * kStep, 0);
      pair_signs.resize(padded);
    }
    float* part = parts.data();
    for (float* sign = pair_signs.data(); const size_t word : word_rows) {
      hn::Vec<Lanes16> sums[kTogether];  // NOLINT(*-avoid-c-arrays)
      TROUPE_UNROLL for (auto& sum : sums) sum = hn::Zero(d);
      for (size_t at = 0; at < words.stride(); at += kStep) {
        const auto value = hn::Load(d, words.values() + word + at);
        TROUPE_UNROLL for (size_t j = 0; j < kTogether; ++j) {
          const auto context = hn::Load(d, contexts.values() + context_rows[j] + at);
          sums[j] = hn::MulAdd(value, context, sums[j]);
        }
      }
      TROUPE_UNROLL for (size_t j = 0; j < kTogether; ++j, part += kStep) {
        hn::Store(sums[j], d, part);
        *sign++ = signs[j];
      }
    }
    auto loss = hn::Zero(d);
    for (size_t at = 0; at < pairs; at += kStep) {
      const auto sign = hn::IfThenElseZero(hn::FirstN(d, pairs - at), hn::Load(d, &pair_signs[at]));
      const auto absent = hn::Eq(sign, hn::Zero(d));
      auto slope = hn::Zero(d);
      const auto term = softplus_of(d, hn::Mul(sign, sum_each(&parts[at * kStep])), slope);
      loss = hn::Add(loss, hn::IfThenZeroElse(absent, term));
      hn::Store(hn::Mul(slope, hn::Mul(sign, hn::Set(d, importance))), d, &slopes[at]);
    }
    return hn::GetLane(hn::SumOfLanes(d, loss));
  }

  /// Adds the gradients that follow from `slopes` to the words and the contexts.
  void descend() const {
    const Lanes16 d;
    const auto word_scale = hn::Set(d, words.scale());
    const auto context_scale = hn::Set(d, contexts.scale());
    const Six<size_t> rows = context_rows;
    const std::span<const size_t> own = word_rows;
    for (size_t at = 0; at < words.stride(); at += kStep) {
      hn::Vec<Lanes16> values[kTogether];  // NOLINT(*-avoid-c-arrays)
      hn::Vec<Lanes16> sums[kTogether];    // NOLINT(*-avoid-c-arrays)
      TROUPE_UNROLL for (size_t j = 0; j < kTogether; ++j) {
        values[j] = hn::Load(d, contexts.values() + at + rows[j]);
        sums[j] = hn::Zero(d);
      }
      const float* from = words.values() + at;
      float* to = words.changed() + at;
      for (const float* slope = slopes.data(); const size_t word : own) {
        const auto value = hn::Load(d, from + word);
        auto sum = hn::Zero(d);
        TROUPE_UNROLL for (size_t j = 0; j < kTogether; ++j) {
          const auto each = hn::Set(d, *slope++);
          sum = hn::MulAdd(each, values[j], sum);
          sums[j] = hn::MulAdd(each, value, sums[j]);
        }
        hn::Store(hn::MulAdd(word_scale, sum, hn::Load(d, to + word)), d, to + word);
      }
      to = contexts.changed() + at;
      TROUPE_UNROLL for (size_t j = 0; j < kTogether; ++j) {
        hn::Store(hn::MulAdd(context_scale, sums[j], hn::Load(d, to + rows[j])), d, to + rows[j]);
      }
    }
  }

  const Side& words;
  const Side& contexts;
  std::vector<size_t> word_rows = {};
  Six<size_t> context_rows = {};
  /// A context's sign is -1 for the centre, 1 for a negative, and 0 for an unused place.
  Six<float> signs = {};
  Floats pair_signs = {};
  /// For each pair, a vector whose lanes add up to its score.
  Floats parts = {};
  Floats slopes = {};
};

double train_windows(const WordWindows& text, const SteppedRows& word_rows,
                     const SteppedRows& context_rows) {
  thread_local std::array<Side, 2> sides;
  const bool one_table = word_rows.pulled.data() == context_rows.pulled.data();
  const bool training = word_rows.gradients != nullptr;
  sides[0].take(word_rows, text.width);
  if (!one_table) sides[1].take(context_rows, text.width);
  Meeting meeting{sides[0], sides[one_table ? 0 : 1]};
  const size_t stride = meeting.words.stride();
  double loss = 0;
  for (size_t centre = 0; centre < text.windows.size(); ++centre) {
    const WordWindows::Window window = text.windows[centre];
    const uint32_t* own = text.contexts + centre * text.contexts_each;
    meeting.word_rows.resize(window.end - window.begin - 1);
    for (size_t i = window.begin; size_t & row : meeting.word_rows) {
      row = text.words[i < centre ? i : i + 1] * stride;
      ++i;
    }
    for (size_t first = 0; first < text.contexts_each; first += kTogether) {
      for (size_t j = 0, at = first; j < kTogether; ++j, ++at) {
        const bool counts = at == 0 || (at < text.contexts_each && own[at] != own[0]);
        meeting.context_rows[j] = counts ? own[at] * stride : meeting.contexts.row_of_zeros();
        meeting.signs[j] = at == 0 ? -1.0F : counts ? 1.0F : 0.0F;
      }
      loss += meeting.score(window.importance);
      if (centre + 8 < text.windows.size() && first == 0) {
        meeting.words.expect(text.words[centre + 8]);
        for (size_t j = 0; j < std::min(kTogether, text.contexts_each); ++j) {
          meeting.contexts.expect(own[text.contexts_each + j]);
        }
      }
      if (training) meeting.descend();
    }
  }
  if (training) sides[0].leave_gradients(word_rows, text.width);
  if (training && !one_table) sides[1].leave_gradients(context_rows, text.width);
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
