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
  /// Adds an input of doubles that a caller may leave out. It then has the value `otherwise`, which
  /// is a single row.
  void add_optional_input(const std::string& name, std::span<const double> otherwise);
  void add_output(const std::string& name, const std::string& value, const Dimensions& shape);
  void add_property(const std::string& key, const std::string& value);

  std::string floats(std::span<const float> values, const Shape& shape);
  std::string scalar(float value) { return floats({&value, 1}, {}); }
  std::string doubles(std::span<const double> values);
  std::string integers(const Shape& values);
  /// Adds a node for the operator `type`. Each of its `attributes` is a single integer.
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const std::vector<std::pair<std::string, int64_t>>& attributes = {});
  /// Adds a node that maps each id to its position among `keys`, counted from 1, or to 0 if it is
  /// not among them.
  std::string find(const std::string& ids, const Shape& keys);
  /// Adds a node that puts a value's axes in the given order.
  std::string transpose(const std::string& value, const Shape& axes);
  /// Adds a node that takes the highest value along `axis`, and drops that axis.
  std::string highest(const std::string& value, int64_t axis);

  // The methods below add one common node each.

  std::string as_floats(const std::string& value) {
    return node("Cast", {value}, {{"to", onnx::TensorProto::FLOAT}});
  }
  std::string as_integers(const std::string& value) {
    return node("Cast", {value}, {{"to", onnx::TensorProto::INT64}});
  }
  std::string unsqueeze(const std::string& value, int64_t axis) {
    return node("Unsqueeze", {value, integers({axis})});
  }
  std::string sum(const std::string& value, const Shape& axes, bool keep = false) {
    return node("ReduceSum", {value, integers(axes)}, {{"keepdims", keep}});
  }
  /// In `shape`, 0 keeps the size of that axis, and -1 stands for the rest.
  std::string reshape(const std::string& value, const Shape& shape) {
    return node("Reshape", {value, integers(shape)});
  }
  /// Gives each place the sum of the values that come after it along `axis`.
  std::string sum_after(const std::string& value, int64_t axis) {
    return node("CumSum", {value, node("Squeeze", {integers({axis})})},
                {{"exclusive", 1}, {"reverse", 1}});
  }
  /// Takes the given places along the second axis.
  std::string pick(const std::string& value, const std::vector<size_t>& places) {
    return node("Gather", {value, integers({places.begin(), places.end()})}, {{"axis", 1}});
  }
  /// Applies the operator `type` to a value and a constant.
  std::string with(const std::string& type, const std::string& value, float constant) {
    return node(type, {value, scalar(constant)});
  }

  /// Serialises the model. Throws if it is larger than the 2 GiB that an ONNX file can hold.
  std::string bytes() const;

 private:
  onnx::TensorProto& add_constant(onnx::TensorProto::DataType type, const Shape& shape);

  onnx::ModelProto model_;
  onnx::GraphProto& graph_ = *model_.mutable_graph();
};

}  // namespace troupe
