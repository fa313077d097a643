#pragma once

// This folder holds the losses, one of which is the last layer of every graph. It also holds what
// the losses that draw negatives share: scoring against negatives, ranking, and queries for
// triples. nn/layers/kinds.hpp declares each loss's `wire_` function.
//
// A loss reports the sum over its batch, not the mean, so that batches can be added up. Negatives
// are drawn from the batch's seed, so a batch that is computed again gets the same ones.

#include "messages/graph.pb.h"
#include "runtime/kernels/pair_scores.hpp"
#include "runtime/nn/gathered_rows.hpp"

namespace troupe {

/// Computes a loss that sets each query's right answer against negatives that all the queries
/// share. A negative that is the answer itself is left out, except under NCE.
class Contrast {
 public:
  static constexpr size_t kMaxNegatives = 65536;

  Contrast(pb::Contrast kind, Similarity similarity, float temperature, size_t table, size_t width)
      : answers(table, width),
        negatives(table, width),
        kind_(kind),
        similarity_(similarity),
        temperature_(temperature) {}

  /// Returns the sum of the queries' losses. Call it after the pull.
  double forward(const Step& step, const Matrix& queries);
  /// Adds the gradient of each query's loss, multiplied by its entry in `shares`, to the gradients
  /// of `queries`, `answers` and `negatives`.
  void backward(std::span<const float> shares, Matrix& queries);
  /// Returns the gradient of `offsets[at]`. Call it after `backward`.
  float offset_gradient(size_t at) const;

  /// The caller fills in the ids of `answers`, one for each query, and of `negatives`, and collects
  /// both.
  GatheredRows answers;
  GatheredRows negatives;
  /// Values that are added to the scores: one for each answer, and then one for each negative.
  std::vector<float> offsets;

 private:
  /// Returns one query's loss, and replaces each of its scores with the loss's derivative by that
  /// score.
  float judge(std::span<float> scores);

  pb::Contrast kind_;
  Similarity similarity_;
  float temperature_;
  /// A row for each query, with the negatives' scores and then the answer's. `judge` replaces the
  /// scores with their derivatives.
  Floats scores_;
  size_t stride_ = 0;
  Floats weights_;
};

}  // namespace troupe
