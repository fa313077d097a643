#pragma once

#include <string>

#include "runtime/nn/network.hpp"
#include "runtime/params/store.hpp"

namespace troupe {

/// Turns batches into lines of predictions. Not thread-safe.
class Predictor {
 public:
  /// A classifier shows its `top_k` likeliest labels.
  Predictor(const pb::Job& job, Store& store, size_t top_k);

  /// One line for each record, and an empty one in the place of each bad row.
  std::string predict(const pb::Batch& batch);

 private:
  void append_line(std::span<const float> probabilities, std::string& text);

  Schema schema_;
  Network network_;
  Store& store_;
  size_t top_k_;
  /// (minus probability, class), so that sorting puts the likeliest first.
  std::vector<std::pair<float, size_t>> ranking_;
};

}  // namespace troupe
