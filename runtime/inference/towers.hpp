#pragma once

#include <memory>

#include "runtime/inference/predictor.hpp"

namespace troupe {

/// Vectors of one width, one after another.
struct Vectors {
  size_t width = 0;
  std::vector<float> values = {};

  size_t size() const { return width == 0 ? 0 : values.size() / width; }
  std::span<const float> row(size_t number) const { return {&values[number * width], width}; }
  InputView view() const { return {values.data(), size(), width}; }
  void append(const Matrix& rows);
};

/// Throws a UsageError unless the job's model ranks items for users.
void require_towers(const pb::Job& job);

/// The two halves of a model that ranks items. An item's score for a user is the dot product of
/// their vectors. Not thread-safe: each thread has its own, and they can share the vocabulary.
class Towers {
 public:
  /// `vocabulary` is that of `job`. Throws a UsageError if the model does not rank items.
  Towers(const pb::Job& job, std::shared_ptr<const Vocabulary> vocabulary, Predictor::Fill fill);

  const Schema& schema() const { return schema_; }
  const Network& network() const { return network_; }
  const ItemCatalogue& catalogue() const { return vocabulary_->items(); }

  /// Computes the vectors of all items, in the order of the catalogue.
  Vectors item_vectors();
  /// Returns a row for each record. The rows are valid until the next call.
  const Matrix& user_vectors(const pb::Batch& users);

 private:
  Schema schema_;
  std::shared_ptr<const Vocabulary> vocabulary_;
  Network network_;
  Predictor::Fill fill_;
};

}  // namespace troupe
