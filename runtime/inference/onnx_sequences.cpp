#include "runtime/inference/onnx_sequences.hpp"

#include <cmath>

namespace troupe {
namespace {

/// This loses to every real score. It is finite, so a record that is all padding gives no NaN.
constexpr float kLowestScore = -1e30F;

}  // namespace

std::string OnnxSequences::masked(const std::string& rows, const std::string& mask, float filler) {
  return graph_.node("Where", {graph_.with("Greater", mask, 0), rows, graph_.scalar(filler)});
}

std::string OnnxSequences::pool(pb::Pool::Kind kind, const OnnxValue& input) {
  const std::string count = graph_.sum(input.present, {1});
  if (kind == pb::Pool::MAX)
    return masked(graph_.highest(masked(input.rows, input.present, kLowestScore), 1), count, 0);
  const std::string chosen =
      kind == pb::Pool::LAST ? graph_.node("Sub", {input.present, ages(input)}) : input.present;
  std::string sum = graph_.sum(masked(input.rows, chosen, 0), {1});
  if (kind != pb::Pool::MEAN) return sum;
  return graph_.node("Div", {sum, graph_.with("Max", count, 1)});
}

std::string OnnxSequences::repeat(const std::string& vector, const OnnxValue& along) {
  return graph_.node("Mul", {graph_.unsqueeze(vector, 1), along.present});
}

std::string OnnxSequences::softmax(const OnnxValue& input) {
  return graph_.node("Softmax", {masked(input.rows, input.present, kLowestScore)}, {{"axis", 1}});
}

std::string OnnxSequences::position(const pb::Layer& layer, const OnnxValue& input) {
  const std::string table = owner_of_weights(layer) + ".weights";
  const auto last = static_cast<float>(weights_.spec_of(table).rows() - 1);
  const std::string places =
      graph_.as_integers(graph_.with("Min", graph_.sum(ages(input), {2}), last));
  return graph_.node("Add", {input.rows, graph_.node("Gather", {weights_.dense(table), places})});
}

std::string OnnxSequences::attention(const pb::Layer& layer, const OnnxValue& input) {
  const std::string& name = owner_of_weights(layer);
  const int64_t heads = layer.attention().heads();
  const int64_t head_width = weights_.spec_of(name + ".out.weights").width() / heads;
  const std::string all =
      graph_.reshape(weights_.affine(name + ".qkv", masked(input.rows, input.present, 0)),
                     {0, 0, 3 * heads, head_width});
  // Queries, keys and values are parts 0, 1 and 2, in the shape [records, places, heads, width].
  const auto part = [&](int64_t number, const OnnxGraph::Shape& axes) {
    return graph_.transpose(
        graph_.node("Slice", {all, graph_.integers({number * heads}),
                              graph_.integers({(number + 1) * heads}), graph_.integers({2})}),
        axes);
  };
  std::string scores =
      graph_.with("Div", graph_.node("MatMul", {part(0, {0, 2, 1, 3}), part(1, {0, 2, 3, 1})}),
                  std::sqrt(static_cast<float>(head_width)));
  std::string visible = graph_.transpose(input.present, {0, 2, 1});
  const std::string age = ages(input);
  if (const float penalty = layer.attention().distance_penalty(); penalty != 0) {
    const std::string distances =
        graph_.node("Abs", {graph_.node("Sub", {graph_.transpose(age, {0, 2, 1}), age})});
    scores =
        graph_.node("Sub", {scores, graph_.unsqueeze(graph_.with("Mul", distances, penalty), 1)});
  }
  if (layer.attention().causal()) {
    const std::string is_no_later =
        graph_.node("GreaterOrEqual", {graph_.transpose(age, {0, 2, 1}), age});
    visible = graph_.node("Mul", {visible, graph_.as_floats(is_no_later)});
  }
  const std::string shares =
      graph_.node("Softmax", {masked(scores, graph_.unsqueeze(visible, 1), kLowestScore)});
  const std::string mixed =
      graph_.transpose(graph_.node("MatMul", {shares, part(2, {0, 2, 1, 3})}), {0, 2, 1, 3});
  return weights_.affine(name + ".out", graph_.reshape(mixed, {0, 0, heads * head_width}));
}

}  // namespace troupe
