#pragma once

#include "runtime/inference/onnx_inputs.hpp"
#include "runtime/inference/onnx_sequences.hpp"

namespace troupe {

/// Translates a model's embedding layers, and the layers that read their rows slot by slot.
class OnnxEmbeddings {
 public:
  OnnxEmbeddings(const pb::Job& job, OnnxGraph& graph, OnnxInputs& inputs, OnnxWeights& weights);

  void add(const pb::Layer& layer);
  /// Whether `layer` is the name of an embedding layer that has been added.
  bool has(const std::string& layer) const { return lists_.contains(layer); }

  /// Translates a SUM or MEAN pool of an embedding layer.
  std::string pool(const pb::Layer& layer);
  std::string interaction(const pb::Layer& layer);
  /// Returns an embedding layer's rows as one sequence, slot after slot.
  OnnxValue as_sequence(const std::string& layer);

 private:
  /// The output of an embedding layer. `rows` and `present` are empty if it reads no slot.
  struct Lists {
    int64_t width = 0;
    bool reads_floats = false;
    /// The ids' rows, already multiplied by their weights, in the shape [records, slots, ids,
    /// width].
    std::string rows = {};
    /// A mask that is 1 for an id and 0 for padding, in the shape [records, slots, ids, 1].
    std::string present = {};
  };

  /// These narrow a mask to each slot's last ids, and to the ids that --min-count has admitted.
  std::string only_last(uint32_t count, const std::string& present);
  std::string only_admitted(const std::string& ids, const std::string& present);
  /// Returns the factor that each id's weight gets, which is 1 outside the history.
  std::string history_factors(const pb::Embedding& settings, const std::vector<size_t>& slots,
                              const std::string& present);

  const pb::Job& job_;
  Schema schema_;
  OnnxGraph& graph_;
  OnnxInputs& inputs_;
  OnnxWeights& weights_;
  std::map<std::string, Lists> lists_;
};

}  // namespace troupe
