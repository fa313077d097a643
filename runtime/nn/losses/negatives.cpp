#include "runtime/nn/losses/negatives.hpp"

#include "runtime/base/error.hpp"
#include "runtime/kernels/elementwise.hpp"
#include "runtime/kernels/losses.hpp"

namespace troupe {
namespace {

constexpr size_t kMaxScores = size_t{1} << 28;

template <class View>
View row_of(View matrix, size_t row) {
  return matrix.part(row, 0, 1, matrix.columns);
}

}  // namespace

double Contrast::forward(const Step& step, const Matrix& queries) {
  answers.gather(step);
  negatives.gather(step);
  const size_t count = negatives.records;
  stride_ = (count + 16) / 16 * 16;
  if (queries.records * stride_ > kMaxScores) {
    throw Error(
        "a batch has more than {} scores\n  use fewer --negatives or a smaller --batch-size",
        kMaxScores);
  }
  scores_.resize(queries.records * stride_);
  score_pairs(similarity_, queries.value(), negatives.value(),
              {scores_.data(), queries.records, count, stride_});
  // Most answers are not among the negatives. These bits show that without a search.
  std::vector<bool> drawn(step.exchange[negatives.table].keys.size());
  for (const uint32_t number : negatives.numbers) drawn[number] = kind_ != pb::NCE;
  double loss = 0;
  for (size_t i = 0; i < queries.records; ++i) {
    const std::span scores(&scores_[i * stride_], count + 1);
    score_pairs(similarity_, row_of(queries.value(), i), row_of(answers.value(), i),
                {&scores[count], 1, 1});
    scores[count] += offsets[i];
    add_scaled(&offsets[queries.records], 1, scores.first(count));
    for (size_t j = 0; drawn[answers.numbers[i]] && j < count; ++j) {
      if (negatives.numbers[j] == answers.numbers[i]) scores[j] = kMaskedScore;
    }
    loss += judge(scores);
  }
  return loss;
}

float Contrast::judge(std::span<float> scores) {
  const float answer = scores.back();
  if (kind_ == pb::SOFTMAX) {
    const float loss = softmax(scores) - answer;
    scores.back() -= 1;
    return loss;
  }
  const bool weighs = kind_ == pb::ADVERSARIAL;
  // An adversarial loss gives harder negatives more weight. No gradient flows through the weights.
  if (weighs) {
    weights_.assign(scores.begin(), scores.end());
    softmax(std::span(weights_).first(scores.size() - 1), temperature_);
    weights_.back() = 1;
  }
  scores.back() = -answer;
  const float loss = softplus(scores, weighs ? weights_.data() : nullptr);
  scores.back() *= -1;
  return loss;
}

void Contrast::backward(std::span<const float> shares, Matrix& queries) {
  const size_t count = negatives.records;
  const OutputView of_queries = queries.gradient_sums();
  const OutputView of_answers = answers.gradient_sums();
  for (size_t i = 0; i < queries.records; ++i) {
    float* slopes = &scores_[i * stride_];
    const float share = shares[i];
#pragma omp simd
    for (size_t j = 0; j <= count; ++j) slopes[j] *= share;
    score_pairs_backward(similarity_, row_of(queries.value(), i), row_of(answers.value(), i),
                         {slopes + count, 1, 1}, row_of(of_queries, i), row_of(of_answers, i));
  }
  score_pairs_backward(similarity_, queries.value(), negatives.value(),
                       {scores_.data(), queries.records, count, stride_}, of_queries,
                       negatives.gradient_sums());
}

float Contrast::offset_gradient(size_t at) const {
  if (at < answers.records) return scores_[at * stride_ + negatives.records];
  float sum = 0;
  for (size_t i = 0; i < answers.records; ++i) sum += scores_[i * stride_ + at - answers.records];
  return sum;
}

}  // namespace troupe
