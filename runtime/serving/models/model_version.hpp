#pragma once

// This folder keeps the models that a server answers with. It loads saved models and a running
// job's checkpoints, notices when they change, and publishes each as a version that never changes.
// A request holds one version from start to end, so it never sees half an update.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/nn/vocabulary.hpp"
#include "runtime/params/exchange/exchange.hpp"

namespace troupe {

class ServedWeights;

/// All of a model but its weights. Versions share one until the graph, the input or the dictionary
/// changes, so parsers and networks need to be rebuilt only when `number` does.
struct ModelShape {
  /// No other shape in this process has the same number. It is never 0.
  uint64_t number = 0;
  /// A hash of the graph, the input and the dictionary.
  uint64_t hash = 0;
  pb::Job job;
  std::shared_ptr<const Vocabulary> vocabulary;
  TableSpecs tables;
};

/// One version of a served model. It never changes once it is published, so threads can share it.
/// Do not keep one between requests, because its memory is freed only when nobody holds it.
struct ModelVersion {
  using VisitRow = std::function<void(uint64_t key, std::span<const float> weights)>;

  /// Fills in the exchange's `rows` and `matrix`, with zeros for a key that has no row. The entry
  /// of `stored` is null for such a key. Throws an Error if the model's file is damaged.
  void fill(Exchange& exchange) const;
  /// Visits every row of a sparse table, in no particular order. Throws as `fill` does.
  void for_each_row(size_t table, const VisitRow& visit) const;

  /// A saved model's digest, or "checkpoint-EPOCH-NUMBER".
  std::string name;
  /// When the model was saved, or the checkpoint was published.
  std::chrono::system_clock::time_point saved_at;
  /// The folder of a saved model. It is empty for a checkpoint.
  std::string folder;
  /// Returns the path of the index of items that a saved model's folder keeps, if it has one.
  std::function<std::optional<std::string>()> find_index;
  std::shared_ptr<const ModelShape> shape;
  std::shared_ptr<const ServedWeights> weights;
  /// Whatever the server has prepared for this version, such as a recommender's index.
  std::shared_ptr<const void> prepared;
};

}  // namespace troupe
