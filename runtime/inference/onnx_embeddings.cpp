#include "runtime/inference/onnx_embeddings.hpp"

#include "runtime/base/error.hpp"

namespace troupe {

OnnxEmbeddings::OnnxEmbeddings(const pb::Job& job, OnnxGraph& graph, OnnxInputs& inputs,
                               OnnxWeights& weights)
    : job_(job),
      schema_(schema_of(job.input())),
      graph_(graph),
      inputs_(inputs),
      weights_(weights) {}

void OnnxEmbeddings::add(const pb::Layer& layer) {
  const pb::Embedding& settings = layer.embedding();
  if (settings.separate_slots()) throw Error("the export does not support separate_slots");
  std::vector<size_t> places;
  for (const std::string& input : layer.input()) {
    std::ranges::copy(
        settings.bucket_floats() ? columns_named(schema_, input) : id_slots_named(schema_, input),
        std::back_inserter(places));
  }
  Lists& lists =
      lists_[layer.name()] = {weights_.spec_of(settings.table()).width(), settings.bucket_floats()};
  if (places.empty()) return;
  const auto [ids, flat_weights] =
      settings.bucket_floats() ? inputs_.buckets(settings, places)
                               : OnnxInputs::Keys{graph_.pick(inputs_.ids().keys, places),
                                                  graph_.pick(inputs_.ids().weights, places)};
  std::string weights = graph_.unsqueeze(flat_weights, 3);
  lists.present = graph_.node("Sign", {graph_.node("Abs", {weights})});
  if (!settings.bucket_floats()) {
    if (settings.last() > 0) {
      lists.present = only_last(settings.last(), lists.present);
      weights = graph_.node("Mul", {weights, lists.present});
    }
    // Ids that the model does not know still count towards a history's length and its items' ages.
    if (std::ranges::count(places, schema_.history_slot.value_or(SIZE_MAX)) > 0)
      weights = graph_.node("Mul", {weights, history_factors(settings, places, lists.present)});
    lists.present = only_admitted(ids, lists.present);
  }
  lists.rows = graph_.node("Mul", {weights_.rows_of(settings.table(), ids), weights});
}

std::string OnnxEmbeddings::only_last(uint32_t count, const std::string& present) {
  const std::string is_recent =
      graph_.with("Less", graph_.sum_after(present, 2), static_cast<float>(count));
  return graph_.node("Mul", {present, graph_.as_floats(is_recent)});
}

std::string OnnxEmbeddings::only_admitted(const std::string& ids, const std::string& present) {
  const auto& admitted = job_.dictionary().ids();
  if (admitted.empty()) return present;
  const std::string known = graph_.as_floats(graph_.find(ids, {admitted.begin(), admitted.end()}));
  return graph_.node("Mul", {present, graph_.unsqueeze(graph_.node("Sign", {known}), 3)});
}

std::string OnnxEmbeddings::history_factors(const pb::Embedding& settings,
                                            const std::vector<size_t>& slots,
                                            const std::string& present) {
  const std::string factors =
      settings.has_history_decay()
          ? graph_.node("Pow",
                        {graph_.scalar(settings.history_decay()), graph_.sum_after(present, 2)})
          : graph_.with("Pow", graph_.with("Max", graph_.sum(present, {2}, true), 1), -0.5F);
  std::vector<float> is_history(slots.size());
  std::ranges::transform(slots, is_history.begin(),
                         [&](size_t slot) { return slot == schema_.history_slot ? 1.0F : 0.0F; });
  const std::string mask = graph_.floats(is_history, {std::ssize(slots), 1, 1});
  return graph_.node("Where", {graph_.with("Greater", mask, 0), factors, graph_.scalar(1)});
}

std::string OnnxEmbeddings::pool(const pb::Layer& layer) {
  const pb::Pool& settings = layer.pool();
  const Lists& lists = lists_.at(layer.input(0));
  if (lists.rows.empty()) return settings.per_slot() ? "" : inputs_.zeros(lists.width);
  const auto axes = settings.per_slot() ? OnnxGraph::Shape{2} : OnnxGraph::Shape{1, 2};
  std::string pooled = graph_.sum(lists.rows, axes);
  if (settings.kind() == pb::Pool::MEAN)
    pooled = graph_.node("Div", {pooled, graph_.with("Max", graph_.sum(lists.present, axes), 1)});
  return graph_.node("Flatten", {pooled});
}

std::string OnnxEmbeddings::interaction(const pb::Layer& layer) {
  std::vector<std::string> sums{inputs_.zeros(lists_.at(layer.input(0)).width)};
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
  return graph_.with(
      "Mul", layer.interaction().per_dimension() ? twice : graph_.sum(twice, {1}, true), 0.5F);
}

OnnxValue OnnxEmbeddings::as_sequence(const std::string& layer) {
  const Lists& lists = lists_.at(layer);
  if (lists.rows.empty() || lists.reads_floats)
    throw Error("the export supports a sequence only if it comes from id slots");
  return {graph_.reshape(lists.rows, {0, -1, lists.width}),
          graph_.reshape(lists.present, {0, -1, 1})};
}

}  // namespace troupe
