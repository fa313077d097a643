#pragma once

#include <functional>
#include <string>

#include "runtime/nn/network.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Turns batches into lines of predictions. Not thread-safe.
class Predictor {
 public:
  /// Fills in the weights that a batch needs. A key with no row reads as zeros.
  using Fill = std::function<void(Exchange&)>;

  /// A classifier shows its `top_k` likeliest labels.
  Predictor(const pb::Job& job, Fill fill, size_t top_k);
  Predictor(const pb::Job& job, ParameterStore& store, size_t top_k);

  /// It holds each layer's values for the last batch.
  const Network& network() const { return network_; }
  /// For each record: the probability of yes, one for each class, or a score.
  const Matrix& scores(const pb::Batch& batch);
  /// One line for each record, and an empty one in the place of each bad row.
  std::string predict(const pb::Batch& batch);

 private:
  void append_line(std::span<const float> probabilities, std::string& text);

  Schema schema_;
  Network network_;
  Fill fill_;
  size_t top_k_;
  /// (minus probability, class), so that sorting puts the likeliest first.
  std::vector<std::pair<float, size_t>> ranking_;
};

}  // namespace troupe
