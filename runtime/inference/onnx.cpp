#include "runtime/inference/onnx.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/data/records/loss_needs.hpp"
#include "runtime/inference/onnx_embeddings.hpp"
#include "runtime/nn/network.hpp"

namespace troupe {
namespace {

/// Returns the names of the layers to export. For a model that ranks items, they are those of the
/// user's tower.
std::set<std::string> exported_layers(const pb::Graph& graph) {
  const pb::Layer& loss = *graph.layer().rbegin();
  std::set<std::string> names;
  if (loss.has_in_batch_softmax()) names.insert(loss.input(0));
  for (int i = graph.layer_size() - 1; i >= 0; --i) {
    const pb::Layer& layer = graph.layer(i);
    if (!loss.has_in_batch_softmax()) names.insert(layer.name());
    if (names.contains(layer.name())) names.insert(layer.input().begin(), layer.input().end());
  }
  return names;
}

/// Translates a model into ONNX nodes, layer by layer. A value is passed around as its name in the
/// ONNX graph.
class OnnxWriter {
 public:
  OnnxWriter(const pb::Job& job, ParameterStore& store)
      : job_(job),
        schema_(schema_of(job.input())),
        graph_(job.graph().name()),
        inputs_(job.input(), graph_),
        weights_(store, graph_),
        embeddings_(job, graph_, inputs_, weights_),
        sequences_(graph_, weights_) {}

  std::string write() {
    const std::set<std::string> exported = exported_layers(job_.graph());
    for (const pb::Layer& layer : job_.graph().layer()) {
      if (!exported.contains(layer.name())) continue;
      try {
        layer.has_embedding() ? embeddings_.add(layer)
                              : void(values_[layer.name()] = translate(layer));
      } catch (const Error& error) {
        throw Error("layer {} cannot be written as ONNX: {}\n  export the model --to serving",
                    quote(layer.name()), error.what());
      }
    }
    if (const uint32_t length = LossNeeds(job_.graph()).history_length;
        schema_.history_slot && length > 0)
      graph_.add_property("history_length", std::to_string(length));
    const pb::Layer& loss = *job_.graph().layer().rbegin();
    loss.has_in_batch_softmax() ? add_user_vectors(loss) : add_scores(loss);
    return graph_.bytes();
  }

 private:
  void add_scores(const pb::Layer& loss) {
    std::vector<std::string> columns(schema_.labels.size());
    for (const pb::Layer& layer : job_.graph().layer()) {
      if (layer.has_label()) columns.at(column_of(layer)) = values_.at(layer.name()).rows;
    }
    const size_t width = loss.has_softmax_cross_entropy() ? schema_.classes.size()
                                                          : std::max<size_t>(columns.size(), 1);
    graph_.add_output("scores", columns.empty() ? values_.at(loss.name()).rows : concat(columns),
                      {"records", std::to_string(width)});
  }

  void add_user_vectors(const pb::Layer& loss) {
    const OnnxValue user = value_of(loss.input(0));
    const std::string vectors =
        user.is_sequence() ? sequences_.pool(pb::Pool::LAST, user) : user.rows;
    graph_.add_output("vectors", graph_.with("Div", vectors, loss.in_batch_softmax().temperature()),
                      {"records", std::to_string(width_of(loss.input(0)))});
  }

  /// Returns the width of a layer's output. Only the wiring of the whole graph can tell it.
  size_t width_of(const std::string& layer) {
    if (!network_)
      network_.emplace(job_.graph(), schema_,
                       std::make_shared<Vocabulary>(job_.dictionary(), job_.graph()));
    const Value& value = *network_->find(layer);
    return embeddings_.has(layer) ? std::get<Embedded*>(value)->width
                                  : std::get<Matrix*>(value)->width;
  }

  /// Returns the position of a head's label among the model's labels.
  size_t column_of(const pb::Layer& head) const {
    return static_cast<size_t>(std::ranges::find(schema_.labels, head.label(), &LabelColumn::name) -
                               schema_.labels.begin());
  }

  OnnxValue value_of(const std::string& input) {
    if (embeddings_.has(input)) return embeddings_.as_sequence(input);
    if (values_.contains(input)) return values_.at(input);
    const std::vector<size_t> columns = columns_named(schema_, input);
    return {columns.empty() ? "" : graph_.pick(inputs_.floats(), columns)};
  }

  OnnxValue translate(const pb::Layer& layer) {
    if (layer.has_hierarchical_sigmoid())
      throw Error("the export does not support hierarchical_sigmoid");
    if (layer.has_interaction()) return {embeddings_.interaction(layer)};
    if (layer.has_pool()) return {pool(layer)};
    OnnxValue last;
    std::vector<std::string> in;
    in.reserve(static_cast<size_t>(layer.input_size()));
    for (const std::string& input : layer.input()) in.push_back((last = value_of(input)).rows);
    // A layer's inputs are all vectors or all sequences, except that `repeat` has a vector first.
    const std::string rows = layer.has_repeat()      ? sequences_.repeat(in[0], last)
                             : layer.has_position()  ? sequences_.position(layer, last)
                             : layer.has_attention() ? sequences_.attention(layer, last)
                             : layer.has_softmax() && last.is_sequence() ? sequences_.softmax(last)
                             : layer.has_label()                         ? head(layer, in[0])
                                                                         : row_by_row(layer, in);
    return {rows, last.present};
  }

  /// Translates a layer that treats each row of a sequence as it would a record's vector.
  std::string row_by_row(const pb::Layer& layer, const std::vector<std::string>& in) {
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
      case pb::Layer::kLayerNorm:           return layer_norm(layer, in[0]);
      case pb::Layer::kNormalise:           return normalise(in[0]);
      case pb::Layer::kFieldInteraction:    return field_interaction(layer, in[0]);
      case pb::Layer::kSigmoidCrossEntropy: return graph_.node("Sigmoid", in);
      case pb::Layer::kSoftmax:
      case pb::Layer::kSoftmaxCrossEntropy: return graph_.node("Softmax", in);
      case pb::Layer::kSquaredError:        return in_units_of(schema_.target, in[0]);
      case pb::Layer::kDropout:
      case pb::Layer::kHinge:               return in[0];
      default:                              throw Error("its kind is not supported");
    }
    // clang-format on
  }

  std::string pool(const pb::Layer& layer) {
    const pb::Pool::Kind kind = layer.pool().kind();
    if (embeddings_.has(layer.input(0)) && kind <= pb::Pool::MEAN && layer.input_size() == 1)
      return embeddings_.pool(layer);
    OnnxValue input = value_of(layer.input(0));
    if (layer.input_size() > 1)
      input.rows = graph_.node("Mul", {input.rows, value_of(layer.input(1)).rows});
    return sequences_.pool(kind, input);
  }

  std::string head(const pb::Layer& layer, std::string value) {
    const size_t column = column_of(layer);
    if (width_of(layer.input(0)) > 1) value = graph_.pick(value, {column});
    return layer.has_squared_error() ? in_units_of(schema_.labels.at(column).scale, value)
                                     : graph_.node("Sigmoid", {value});
  }

  std::string activate(pb::Function function, const std::string& value) {
    constexpr std::array kTypes{"Identity", "Relu", "Tanh", "Sigmoid", "Softsign"};
    return graph_.node(kTypes.at(function), {value});
  }

  std::string fully_connected(const pb::Layer& layer, std::string value) {
    const int count = std::max(layer.fully_connected().width_size(), 1);
    for (int i = 1; i <= count; ++i) {
      const std::string prefix =
          owner_of_weights(layer) + (count == 1 ? "" : fmt::format(".{}", i));
      value = activate(
          layer.fully_connected().activation(),
          value.empty() ? graph_.node("Add", {inputs_.zeros(1), weights_.dense(prefix + ".bias")})
                        : weights_.affine(prefix, value));
    }
    return value;
  }

  std::string product_of(const std::string& a, const std::string& b) {
    return graph_.sum(graph_.node("Mul", {a, b}), {-1}, true);
  }

  std::string cosine(const std::string& a, const std::string& b) {
    const std::string lengths =
        graph_.node("Sqrt", {graph_.node("Mul", {product_of(a, a), product_of(b, b)})});
    return graph_.node("Div", {product_of(a, b), graph_.with("Max", lengths, 1e-16F)});
  }

  std::string normalise(const std::string& value) {
    return graph_.node(
        "Div", {value, graph_.with("Max", graph_.node("Sqrt", {product_of(value, value)}), 1e-6F)});
  }

  std::string layer_norm(const pb::Layer& layer, const std::string& value) {
    const std::string& name = owner_of_weights(layer);
    const auto width = static_cast<float>(weights_.spec_of(name + ".gain").width());
    const std::string centred =
        graph_.node("Sub", {value, graph_.with("Div", graph_.sum(value, {-1}, true), width)});
    const std::string variance = graph_.with("Div", product_of(centred, centred), width);
    const std::string standard = graph_.node(
        "Div", {centred,
                graph_.node("Sqrt", {graph_.with("Add", variance, layer.layer_norm().epsilon())})});
    // The gain is stored as its difference from 1.
    const std::string gain = graph_.with("Add", weights_.dense(name + ".gain"), 1);
    return graph_.node("Add",
                       {graph_.node("Mul", {standard, gain}), weights_.dense(name + ".bias")});
  }

  std::string field_interaction(const pb::Layer& layer, const std::string& value) {
    const size_t fields = schema_.id_slots.size() + schema_.floats_per_record();
    std::vector<float> is_pair(fields * fields);
    for (size_t at = 0; at < is_pair.size(); ++at) is_pair[at] = at / fields < at % fields ? 1 : 0;
    const auto count = static_cast<int64_t>(fields);
    const std::string vectors = graph_.reshape(value, {0, count, count, -1});
    const std::string products =
        graph_.node("Mul", {vectors, graph_.transpose(vectors, {0, 2, 1, 3})});
    std::string sums = graph_.sum(
        graph_.node("Mul", {products, graph_.floats(is_pair, {count, count, 1})}), {1, 2});
    return layer.field_interaction().per_dimension() ? sums : graph_.sum(sums, {1}, true);
  }

  std::string matrix_product(const pb::MatrixProduct& settings,
                             const std::vector<std::string>& inputs) {
    const OnnxGraph::Shape inner_rows{0, settings.inner(), -1};
    const OnnxGraph::Shape inner_columns{0, -1, settings.inner()};
    const std::string left =
        settings.transpose_left()
            ? graph_.transpose(graph_.reshape(inputs[0], inner_rows), {0, 2, 1})
            : graph_.reshape(inputs[0], inner_columns);
    const std::string right =
        settings.transpose_right()
            ? graph_.transpose(graph_.reshape(inputs[1], inner_columns), {0, 2, 1})
            : graph_.reshape(inputs[1], inner_rows);
    return graph_.node("Flatten", {graph_.node("MatMul", {left, right})});
  }

  std::string concat(std::vector<std::string> values) {
    std::erase(values, "");
    return values.empty() ? "" : graph_.node("Concat", values, {{"axis", -1}});
  }

  std::string in_units_of(const std::optional<NumberScale>& label, const std::string& value) {
    if (!label) return value;
    return graph_.with("Add", graph_.with("Mul", value, static_cast<float>(label->spread)),
                       static_cast<float>(label->centre));
  }

  std::string scale(const pb::Scale& settings, const std::string& value) {
    return graph_.with("Add", graph_.with("Mul", value, settings.factor()), settings.offset());
  }

  const pb::Job& job_;
  Schema schema_;
  OnnxGraph graph_;
  OnnxInputs inputs_;
  OnnxWeights weights_;
  OnnxEmbeddings embeddings_;
  OnnxSequences sequences_;
  std::optional<Network> network_;
  /// The outputs of the layers that are not embeddings, by the layers' names.
  std::map<std::string, OnnxValue> values_;
};

}  // namespace

std::string to_onnx(const pb::Job& job, ParameterStore& store) {
  return OnnxWriter(job, store).write();
}

}  // namespace troupe
