#pragma once

// This folder puts a trained model to use: it makes predictions, lists a table's rows for export,
// and writes the model as ONNX.
//
// Nothing here changes a weight. An id that has no row counts as zeros, as it does in a test.

#include <functional>
#include <string>

#include "runtime/nn/network.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Turns batches into lines of predictions. Not thread-safe.
class Predictor {
 public:
  /// A function that fills in the weights that a batch needs. It must give zeros for a key that has
  /// no row.
  using Fill = std::function<void(Exchange&)>;

  /// For a classifier, each line of predictions shows the `top_k` most likely labels.
  Predictor(const pb::Job& job, Fill fill, size_t top_k);
  Predictor(const pb::Job& job, ParameterStore& store, size_t top_k);
  /// `vocabulary` is that of `job`. Threads can share it.
  Predictor(const pb::Job& job, std::shared_ptr<const Vocabulary> vocabulary, Fill fill,
            size_t top_k);

  /// Returns the network, which holds each layer's values for the last batch.
  const Network& network() const { return network_; }
  Network& network() { return network_; }
  /// Whether the model is a regression whose predictions have more digits than a float can hold.
  bool is_precise() const { return standard_ != nullptr; }
  /// Returns such a model's prediction for a record of the last batch.
  double precise_score(size_t record) const;
  /// Returns a row for each record: the probability of yes, a probability for each class, a
  /// score, or a prediction for each of several labels.
  const Matrix& scores(const pb::Batch& batch);
  /// Does the same, but does not throw if a score is NaN.
  const Matrix& unchecked_scores(const pb::Batch& batch);
  /// Returns one line for each record. A bad row gets a line with no prediction, so that the output
  /// lines up with the input.
  std::string predict(const pb::Batch& batch);

 private:
  /// Appends a regression's prediction with all the digits that a float would lose.
  void append_precisely(size_t record, std::string& text) const;
  void append_line(std::span<const float> probabilities, std::string& text);

  Schema schema_;
  Network network_;
  Fill fill_;
  size_t top_k_;
  /// Whether a line names classes. Otherwise it is one number, such as the probability of yes.
  bool names_classes_;
  /// A regression's standardised predictions, if its labels lie so far from 0 that a float cannot
  /// tell them apart well. Otherwise it is null.
  const Matrix* standard_ = nullptr;
  /// Pairs of (negated probability, class), so that sorting puts the most likely class first.
  std::vector<std::pair<float, size_t>> ranking_;
};

}  // namespace troupe
