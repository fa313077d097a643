#include "runtime/inference/onnx.hpp"

#include <fmt/format.h>

#include <bit>
#include <map>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/inference/onnx_inputs.hpp"
#include "runtime/inference/table_rows.hpp"

namespace troupe {
namespace {

/// Translates a model into ONNX nodes, layer by layer. A value is passed around as its name in the
/// ONNX graph.
class OnnxWriter {
 public:
  OnnxWriter(const pb::Job& job, ParameterStore& store)
      : job_(job),
        schema_(schema_of(job.input())),
        store_(store),
        graph_(job.graph().name()),
        inputs_(job.input(), graph_) {}

  std::string write() {
    for (const pb::Layer& layer : job_.graph().layer()) {
      try {
        layer.has_embedding() ? void(lists_[layer.name()] = look_up(layer))
                              : void(vectors_[layer.name()] = translate(layer));
      } catch (const Error& error) {
        throw Error("layer {} cannot be written as ONNX: {}\n  export the model --to serving",
                    quote(layer.name()), error.what());
      }
    }
    const pb::Layer& loss = *job_.graph().layer().rbegin();
    graph_.add_output(
        "scores", vectors_.at(loss.name()),
        {"records", std::to_string(loss.has_softmax_cross_entropy() ? schema_.classes.size() : 1)});
    return graph_.bytes();
  }

 private:
  /// The output of an embedding layer. Both names are empty if the layer reads no slot.
  struct Lists {
    /// The ids' rows, already multiplied by their weights, in the shape [records, slots, ids,
    /// width].
    std::string rows;
    /// A mask that is 1 for an id and 0 for padding, in the shape [records, slots, ids, 1].
    std::string present;
  };

  size_t table_named(const std::string& name) const {
    const auto& all = store_.tables().all;
    return static_cast<size_t>(
        std::ranges::find(all, name, [](const Table& table) { return table.spec.name(); }) -
        all.begin());
  }

  std::string dense(const std::string& name) {
    const Table& table = store_.tables().all.at(table_named(name));
    return graph_.floats({table.matrix.weights(), table.matrix.size},
                         {table.spec.rows(), table.spec.width()});
  }

  /// Looks `ids` up in the sparse table called `name`. The exported table has an extra row 0 of
  /// zeros, for the ids that it lacks.
  std::string rows_of(const std::string& name, const std::string& ids) {
    const size_t table = table_named(name);
    const int64_t width = store_.tables().all[table].spec.width();
    OnnxGraph::Shape keys;
    std::vector<float> values(static_cast<size_t>(width));
    for (const RowView& row : rows_in_key_order(store_, table)) {
      keys.push_back(std::bit_cast<int64_t>(row.key));
      if (!tables_.contains(name))
        values.insert(values.end(), row.weights.begin(), row.weights.end());
    }
    if (!tables_.contains(name))
      tables_[name] = graph_.floats(values, {std::ssize(keys) + 1, width});
    return graph_.node("Gather", {tables_[name], graph_.find(ids, keys)});
  }

  Lists look_up(const pb::Layer& layer) {
    const pb::Embedding& settings = layer.embedding();
    if (settings.separate_slots()) throw Error("the export does not support separate_slots");
    std::vector<size_t> places;
    for (const std::string& input : layer.input()) {
      std::ranges::copy(
          settings.bucket_floats() ? columns_named(schema_, input) : id_slots_named(schema_, input),
          std::back_inserter(places));
    }
    widths_[layer.name()] = store_.tables().all[table_named(settings.table())].spec.width();
    if (places.empty()) return {};
    const auto [ids, flat_weights] =
        settings.bucket_floats() ? inputs_.buckets(settings, places)
                                 : OnnxInputs::Keys{graph_.pick(inputs_.ids().keys, places),
                                                    graph_.pick(inputs_.ids().weights, places)};
    const std::string weights = graph_.unsqueeze(flat_weights, 3);
    std::string present = graph_.node("Sign", {graph_.node("Abs", {weights})});
    if (const auto& admitted = job_.dictionary().ids();
        !admitted.empty() && !settings.bucket_floats()) {
      const std::string known =
          graph_.as_floats(graph_.find(ids, {admitted.begin(), admitted.end()}));
      present = graph_.node("Mul", {present, graph_.unsqueeze(graph_.node("Sign", {known}), 3)});
    }
    return {graph_.node("Mul", {rows_of(settings.table(), ids), weights}), present};
  }

  std::string pool(const pb::Layer& layer) {
    const pb::Pool& settings = layer.pool();
    if (!lists_.contains(layer.input(0)) || settings.kind() > pb::Pool::MEAN)
      throw Error("the export does not support layers that read a sequence");
    const Lists& lists = lists_.at(layer.input(0));
    if (lists.rows.empty())
      return settings.per_slot() ? "" : inputs_.zeros(widths_.at(layer.input(0)));
    const auto axes = settings.per_slot() ? OnnxGraph::Shape{2} : OnnxGraph::Shape{1, 2};
    std::string pooled = graph_.sum(lists.rows, axes);
    if (settings.kind() == pb::Pool::MEAN) {
      pooled = graph_.node(
          "Div", {pooled, graph_.node("Max", {graph_.sum(lists.present, axes), graph_.scalar(1)})});
    }
    return graph_.node("Flatten", {pooled});
  }

  std::string interaction(const pb::Layer& layer) {
    std::vector<std::string> sums{inputs_.zeros(widths_.at(layer.input(0)))};
    std::vector<std::string> squares = sums;
    for (const std::string& input : layer.input()) {
      const std::string& rows = lists_.at(input).rows;
      if (rows.empty()) continue;
      sums.push_back(graph_.sum(rows, {1, 2}));
      squares.push_back(graph_.sum(graph_.node("Mul", {rows, rows}), {1, 2}));
    }
    const std::string total = graph_.node("Sum", sums);
    const std::string twice =
        graph_.node("Sub", {graph_.node("Mul", {total, total}), graph_.node("Sum", squares)});
    return graph_.node("Mul",
                       {layer.interaction().per_dimension() ? twice : graph_.sum(twice, {1}, true),
                        graph_.scalar(0.5F)});
  }

  std::string activate(pb::Function function, const std::string& value) {
    constexpr std::array kTypes{"Identity", "Relu", "Tanh", "Sigmoid", "Softsign"};
    return graph_.node(kTypes.at(function), {value});
  }

  std::string fully_connected(const pb::Layer& layer, std::string value) {
    const int count = std::max(layer.fully_connected().width_size(), 1);
    for (int i = 1; i <= count; ++i) {
      const std::string prefix = (layer.has_shares() ? layer.shares() : layer.name()) +
                                 (count == 1 ? "." : fmt::format(".{}.", i));
      const std::string product = value.empty()
                                      ? inputs_.zeros(1)
                                      : graph_.node("MatMul", {value, dense(prefix + "weights")});
      value = activate(layer.fully_connected().activation(),
                       graph_.node("Add", {product, dense(prefix + "bias")}));
    }
    return value;
  }

  std::string product_of(const std::string& a, const std::string& b) {
    return graph_.sum(graph_.node("Mul", {a, b}), {1}, true);
  }

  std::string cosine(const std::string& a, const std::string& b) {
    const std::string lengths =
        graph_.node("Sqrt", {graph_.node("Mul", {product_of(a, a), product_of(b, b)})});
    return graph_.node("Div",
                       {product_of(a, b), graph_.node("Max", {lengths, graph_.scalar(1e-16F)})});
  }

  std::string matrix_product(const pb::MatrixProduct& settings,
                             const std::vector<std::string>& inputs) {
    // In the shape that Reshape takes, 0 keeps the number of records, and -1 stands for the rest.
    const OnnxGraph::Shape inner_rows{0, settings.inner(), -1};
    const OnnxGraph::Shape inner_columns{0, -1, settings.inner()};
    const auto shaped = [&](const std::string& value, const OnnxGraph::Shape& shape) {
      return graph_.node("Reshape", {value, graph_.integers(shape)});
    };
    const std::string left = settings.transpose_left()
                                 ? graph_.transpose(shaped(inputs[0], inner_rows), {0, 2, 1})
                                 : shaped(inputs[0], inner_columns);
    const std::string right = settings.transpose_right()
                                  ? graph_.transpose(shaped(inputs[1], inner_columns), {0, 2, 1})
                                  : shaped(inputs[1], inner_rows);
    return graph_.node("Flatten", {graph_.node("MatMul", {left, right})});
  }

  /// Returns the ONNX names of a layer's inputs. An input of width 0 has an empty name.
  std::vector<std::string> inputs_of(const pb::Layer& layer) {
    std::vector<std::string> values;
    for (const std::string& input : layer.input()) {
      if (lists_.contains(input))
        throw Error("the export does not support layers that read a sequence");
      const std::vector<size_t> columns = columns_named(schema_, input);
      values.push_back(vectors_.contains(input) ? vectors_.at(input)
                       : columns.empty()        ? ""
                                                : graph_.pick(inputs_.floats(), columns));
    }
    return values;
  }

  std::string translate(const pb::Layer& layer) {
    if (layer.has_pool()) return pool(layer);
    if (layer.has_hierarchical_sigmoid())
      throw Error("the export does not support hierarchical_sigmoid");
    if (layer.has_interaction()) return interaction(layer);
    std::vector<std::string> in = inputs_of(layer);
    // clang-format off
    switch (layer.kind_case()) {
      case pb::Layer::kConcat:              return concat(in);
      case pb::Layer::kAdd:                 return graph_.node("Sum", in);
      case pb::Layer::kSubtract:            return graph_.node("Sub", in);
      case pb::Layer::kMultiply:            return graph_.node("Mul", in);
      case pb::Layer::kDivide:              return graph_.node("Div", in);
      case pb::Layer::kScale:               return scale(layer.scale(), in[0]);
      case pb::Layer::kFullyConnected:      return fully_connected(layer, in[0]);
      case pb::Layer::kActivation:          return activate(layer.activation().function(), in[0]);
      case pb::Layer::kDot:                 return product_of(in[0], in[1]);
      case pb::Layer::kCosine:              return cosine(in[0], in[1]);
      case pb::Layer::kMatrixProduct:       return matrix_product(layer.matrix_product(), in);
      case pb::Layer::kSigmoidCrossEntropy: return graph_.node("Sigmoid", in);
      case pb::Layer::kSoftmaxCrossEntropy: return graph_.node("Softmax", in);
      case pb::Layer::kSquaredError:        return in_units_of_label(in[0]);
      case pb::Layer::kDropout:
      case pb::Layer::kHinge:               return in[0];
      default:                              throw Error("its kind is not supported");
    }
    // clang-format on
  }

  std::string concat(std::vector<std::string> values) {
    std::erase(values, "");
    return values.empty() ? "" : graph_.node("Concat", values, {{"axis", 1}});
  }

  std::string in_units_of_label(const std::string& value) {
    if (!schema_.target) return value;
    return graph_.with("Add", graph_.with("Mul", value, static_cast<float>(schema_.target->spread)),
                       static_cast<float>(schema_.target->centre));
  }

  std::string scale(const pb::Scale& settings, const std::string& value) {
    return graph_.node("Add", {graph_.node("Mul", {value, graph_.scalar(settings.factor())}),
                               graph_.scalar(settings.offset())});
  }

  const pb::Job& job_;
  Schema schema_;
  ParameterStore& store_;
  OnnxGraph graph_;
  OnnxInputs inputs_;
  /// `lists_`, `widths_` and `vectors_` are keyed by a layer's name, and `tables_` by a table's.
  std::map<std::string, Lists> lists_;
  std::map<std::string, int64_t> widths_;
  std::map<std::string, std::string> vectors_;
  std::map<std::string, std::string> tables_;
};

}  // namespace

std::string to_onnx(const pb::Job& job, ParameterStore& store) {
  return OnnxWriter(job, store).write();
}

}  // namespace troupe
