#include "runtime/inference/onnx_graph.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

void describe_tensor(onnx::ValueInfoProto& info, const std::string& name,
                     onnx::TensorProto::DataType type, const OnnxGraph::Dimensions& shape) {
  info.set_name(name);
  auto& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  for (const std::string& size : shape) {
    auto& dimension = *tensor.mutable_shape()->add_dim();
    const auto fixed = parse_id(size);
    fixed ? dimension.set_dim_value(static_cast<int64_t>(*fixed)) : dimension.set_dim_param(size);
  }
}

onnx::AttributeProto& add_attribute(onnx::NodeProto& node, const std::string& name,
                                    onnx::AttributeProto::AttributeType type) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

}  // namespace

OnnxGraph::OnnxGraph(const std::string& name) {
  model_.set_ir_version(7);
  model_.set_producer_name("troupe");
  model_.add_opset_import()->set_version(13);
  onnx::OperatorSetIdProto& classical = *model_.add_opset_import();
  classical.set_domain("ai.onnx.ml");
  classical.set_version(2);
  graph_.set_name(name);
}

void OnnxGraph::add_input(const std::string& name, onnx::TensorProto::DataType type,
                          const Dimensions& shape) {
  describe_tensor(*graph_.add_input(), name, type, shape);
}

void OnnxGraph::add_optional_input(const std::string& name, std::span<const double> otherwise) {
  add_input(name, onnx::TensorProto::DOUBLE, {"given_records", std::to_string(otherwise.size())});
  onnx::TensorProto& tensor = add_constant(onnx::TensorProto::DOUBLE, {1, std::ssize(otherwise)});
  tensor.set_name(name);
  tensor.mutable_double_data()->Assign(otherwise.begin(), otherwise.end());
}

void OnnxGraph::add_output(const std::string& name, const std::string& value,
                           const Dimensions& shape) {
  node("Identity", {value});
  graph_.mutable_node()->rbegin()->set_output(0, name);
  describe_tensor(*graph_.add_output(), name, onnx::TensorProto::FLOAT, shape);
}

void OnnxGraph::add_property(const std::string& key, const std::string& value) {
  onnx::StringStringEntryProto& entry = *model_.add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
}

onnx::TensorProto& OnnxGraph::add_constant(onnx::TensorProto::DataType type, const Shape& shape) {
  onnx::TensorProto& tensor = *graph_.add_initializer();
  tensor.set_name(fmt::format("constant_{}", graph_.initializer_size()));
  tensor.set_data_type(type);
  tensor.mutable_dims()->Assign(shape.begin(), shape.end());
  return tensor;
}

std::string OnnxGraph::floats(std::span<const float> values, const Shape& shape) {
  onnx::TensorProto& tensor = add_constant(onnx::TensorProto::FLOAT, shape);
  tensor.mutable_raw_data()->append(reinterpret_cast<const char*>(values.data()),
                                    values.size_bytes());
  return tensor.name();
}

std::string OnnxGraph::doubles(std::span<const double> values) {
  onnx::TensorProto& tensor = add_constant(onnx::TensorProto::DOUBLE, {std::ssize(values)});
  tensor.mutable_double_data()->Assign(values.begin(), values.end());
  return tensor.name();
}

std::string OnnxGraph::integers(const Shape& values) {
  onnx::TensorProto& tensor = add_constant(onnx::TensorProto::INT64, {std::ssize(values)});
  tensor.mutable_int64_data()->Assign(values.begin(), values.end());
  return tensor.name();
}

std::string OnnxGraph::node(const std::string& type, const std::vector<std::string>& inputs,
                            const std::vector<std::pair<std::string, int64_t>>& attributes) {
  onnx::NodeProto& added = *graph_.add_node();
  added.set_op_type(type);
  added.mutable_input()->Assign(inputs.begin(), inputs.end());
  added.add_output(fmt::format("{}_{}", type, graph_.node_size()));
  for (const auto& [name, value] : attributes)
    add_attribute(added, name, onnx::AttributeProto::INT).set_i(value);
  return added.output(0);
}

std::string OnnxGraph::find(const std::string& ids, const Shape& keys) {
  if (keys.empty()) return node("Mul", {ids, integers({0})});
  std::string places = node("LabelEncoder", {ids}, {{"default_int64", 0}});
  onnx::NodeProto& added = *graph_.mutable_node()->rbegin();
  added.set_domain("ai.onnx.ml");
  add_attribute(added, "keys_int64s", onnx::AttributeProto::INTS)
      .mutable_ints()
      ->Assign(keys.begin(), keys.end());
  onnx::AttributeProto& values = add_attribute(added, "values_int64s", onnx::AttributeProto::INTS);
  while (values.ints_size() < std::ssize(keys)) values.add_ints(values.ints_size() + 1);
  return places;
}

std::string OnnxGraph::transpose(const std::string& value, const Shape& axes) {
  std::string transposed = node("Transpose", {value});
  add_attribute(*graph_.mutable_node()->rbegin(), "perm", onnx::AttributeProto::INTS)
      .mutable_ints()
      ->Assign(axes.begin(), axes.end());
  return transposed;
}

std::string OnnxGraph::highest(const std::string& value, int64_t axis) {
  std::string reduced = node("ReduceMax", {value}, {{"keepdims", 0}});
  add_attribute(*graph_.mutable_node()->rbegin(), "axes", onnx::AttributeProto::INTS)
      .add_ints(axis);
  return reduced;
}

std::string OnnxGraph::bytes() const {
  if (model_.ByteSizeLong() > INT32_MAX) {
    throw Error(
        "the model is larger than the 2 GiB that an ONNX file can hold\n  export it --to serving, "
        "or train with --min-count");
  }
  return model_.SerializeAsString();
}

}  // namespace troupe
