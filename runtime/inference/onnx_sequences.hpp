#pragma once

#include "runtime/inference/onnx_weights.hpp"

namespace troupe {

/// A value of an ONNX graph that is a vector or a sequence for each record.
struct OnnxValue {
  /// A vector has the shape [records, width], and a sequence [records, places, width]. The name is
  /// empty for a vector of width 0.
  std::string rows;
  /// For a sequence, a mask in the shape [records, places, 1] that is 1 for a row and 0 for
  /// padding. Padding may be anywhere, and its rows may hold anything.
  std::string present = {};

  bool is_sequence() const { return !present.empty(); }
};

/// Translates the layers that combine the rows of a sequence, or depend on their order.
class OnnxSequences {
 public:
  OnnxSequences(OnnxGraph& graph, OnnxWeights& weights) : graph_(graph), weights_(weights) {}

  /// Each of these returns the rows of a layer's output.
  std::string pool(pb::Pool::Kind kind, const OnnxValue& input);
  std::string repeat(const std::string& vector, const OnnxValue& along);
  std::string softmax(const OnnxValue& input);
  std::string position(const pb::Layer& layer, const OnnxValue& input);
  std::string attention(const pb::Layer& layer, const OnnxValue& input);

 private:
  /// Returns `rows` with `filler` wherever `mask` is 0.
  std::string masked(const std::string& rows, const std::string& mask, float filler);
  /// Returns each row's distance from the last row of its record.
  std::string ages(const OnnxValue& input) { return graph_.sum_after(input.present, 1); }

  OnnxGraph& graph_;
  OnnxWeights& weights_;
};

}  // namespace troupe
