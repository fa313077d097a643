#pragma once

#include <map>

#include "runtime/inference/onnx_graph.hpp"
#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Copies a model's tables into an ONNX graph, each when a layer first needs it.
class OnnxWeights {
 public:
  OnnxWeights(ParameterStore& store, OnnxGraph& graph) : store_(store), graph_(graph) {}

  const pb::TableSpec& spec_of(const std::string& table) const;
  /// Returns a dense table as a matrix.
  std::string dense(const std::string& table);
  /// Multiplies `value` by the table PREFIX.weights, and adds PREFIX.bias.
  std::string affine(const std::string& prefix, const std::string& value);
  /// Looks `ids` up in a sparse table. An id that the table lacks gets a row of zeros.
  std::string rows_of(const std::string& table, const std::string& ids);

 private:
  size_t number_of(const std::string& table) const;

  ParameterStore& store_;
  OnnxGraph& graph_;
  /// The ONNX name of each table that has been copied.
  std::map<std::string, std::string> copied_;
};

/// Returns how the names of a layer's dense tables start.
inline const std::string& owner_of_weights(const pb::Layer& layer) {
  return layer.has_shares() ? layer.shares() : layer.name();
}

}  // namespace troupe
