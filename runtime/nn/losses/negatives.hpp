#pragma once

#include "messages/graph.pb.h"
#include "runtime/kernels/pair_scores.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {

/// Sets each query's right answer against negatives that all share. But for NCE, a negative that is
/// the answer itself is left out.
class Contrast {
 public:
  static constexpr size_t kMaxNegatives = 65536;

  Contrast(pb::Contrast kind, Similarity similarity, float temperature, size_t table, size_t width)
      : answers(table, width),
        negatives(table, width),
        kind_(kind),
        similarity_(similarity),
        temperature_(temperature) {}

  /// After the pull. Returns the sum of the queries' losses.
  double forward(const Step& step, const Matrix& queries);
  /// Adds the gradient of each query's loss, times its share, to those of `queries`, `answers` and
  /// `negatives`.
  void backward(std::span<const float> shares, Matrix& queries);
  /// After that: the gradient of an entry of `offsets`.
  float offset_gradient(size_t at) const;

  /// The caller lists and collects them: an answer for each query.
  GatheredRows answers;
  GatheredRows negatives;
  /// Added to the scores: one for each answer, and then one for each negative.
  std::vector<float> offsets;

 private:
  float judge(std::span<float> scores);

  pb::Contrast kind_;
  Similarity similarity_;
  float temperature_;
  /// A row for each query: the negatives' scores and then the answer's, and later their slopes.
  Floats scores_;
  size_t stride_ = 0;
  Floats weights_;
};

}  // namespace troupe
