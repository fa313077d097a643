#pragma once

#define ONNX_ML 1
#include <onnx/onnx_pb.h>

#include <span>
#include <string>
#include <vector>

namespace troupe {

/// Builds an ONNX model node by node. A value is known by its name, which each call returns.
class OnnxGraph {
 public:
  using Shape = std::vector<int64_t>;
  /// A size, or the name of one that may vary.
  using Dimensions = std::vector<std::string>;

  explicit OnnxGraph(const std::string& name);

  void add_input(const std::string& name, onnx::TensorProto::DataType type,
                 const Dimensions& shape);
  void add_output(const std::string& name, const std::string& value, const Dimensions& shape);
  void add_property(const std::string& key, const std::string& value);

  std::string floats(std::span<const float> values, const Shape& shape);
  std::string scalar(float value) { return floats({&value, 1}, {}); }
  std::string integers(const Shape& values);
  /// `attributes` have one whole number each.
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const std::vector<std::pair<std::string, int64_t>>& attributes = {});
  /// Gives each id its place among `keys`, counted from 1, or 0 if it is not there.
  std::string find(const std::string& ids, const Shape& keys);

  /// Throws if it is more than the format holds.
  std::string bytes() const;

 private:
  onnx::TensorProto& add_constant(onnx::TensorProto::DataType type, const Shape& shape);

  onnx::ModelProto model_;
  onnx::GraphProto& graph_ = *model_.mutable_graph();
};

}  // namespace troupe
