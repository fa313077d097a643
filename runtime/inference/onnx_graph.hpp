#pragma once

#define ONNX_ML 1
#include <onnx/onnx_pb.h>

#include <span>
#include <string>
#include <vector>

namespace troupe {

/// Builds an ONNX model node by node. A method that adds a value returns the value's name, by which
/// later nodes refer to it.
class OnnxGraph {
 public:
  using Shape = std::vector<int64_t>;
  /// Each dimension is a number, or the name of a size that may vary.
  using Dimensions = std::vector<std::string>;

  explicit OnnxGraph(const std::string& name);

  void add_input(const std::string& name, onnx::TensorProto::DataType type,
                 const Dimensions& shape);
  void add_output(const std::string& name, const std::string& value, const Dimensions& shape);
  void add_property(const std::string& key, const std::string& value);

  std::string floats(std::span<const float> values, const Shape& shape);
  std::string scalar(float value) { return floats({&value, 1}, {}); }
  std::string integers(const Shape& values);
  /// Adds a node for the operator `type`. Each of its `attributes` is a single integer.
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const std::vector<std::pair<std::string, int64_t>>& attributes = {});
  /// Adds a node that maps each id to its position among `keys`, counted from 1, or to 0 if it is
  /// not among them.
  std::string find(const std::string& ids, const Shape& keys);

  /// Serialises the model. Throws if it is larger than the 2 GiB that an ONNX file can hold.
  std::string bytes() const;

 private:
  onnx::TensorProto& add_constant(onnx::TensorProto::DataType type, const Shape& shape);

  onnx::ModelProto model_;
  onnx::GraphProto& graph_ = *model_.mutable_graph();
};

}  // namespace troupe
