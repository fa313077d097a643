#include "runtime/data/records/loss_needs.hpp"

#include <algorithm>

#include "runtime/base/random.hpp"

namespace troupe {
namespace {

uint32_t history_length_of(const pb::Graph& graph) {
  uint32_t length = 0;
  for (const pb::Layer& layer : graph.layer()) {
    const auto& inputs = layer.input();
    if (std::ranges::count(inputs, "@history") + std::ranges::count(inputs, "@ids") == 0) continue;
    if (layer.embedding().last() == 0) return 0;
    length = std::max(length, layer.embedding().last());
  }
  return length;
}

}  // namespace

LossNeeds::LossNeeds(const pb::Graph& graph) {
  if (graph.layer().empty()) return;
  const pb::Layer& loss = *graph.layer().rbegin();
  const std::vector<std::string> inputs(loss.input().begin(), loss.input().end());
  has_classes = loss.has_softmax_cross_entropy();
  if (loss.has_squared_error()) label_kind = pb::Input::NUMBER;
  if (loss.has_label()) label_kind = pb::Input::SEVERAL;
  ranks_items = loss.has_in_batch_softmax();
  every_position = loss.in_batch_softmax().every_position();
  history_length = history_length_of(graph);
  if (ranks_items || loss.has_hinge() || loss.has_skip_gram() || loss.has_sampled_loss() ||
      loss.has_triple_loss() || loss.has_hierarchical_sigmoid()) {
    label_kind = pb::Input::NONE;
  }
  if (loss.has_skip_gram()) {
    drawn_from = inputs;
    power = loss.skip_gram().power();
  } else if (loss.has_sampled_loss() && inputs.size() == 2) {
    drawn_from = {inputs[1]};
    power = loss.sampled_loss().power();
  } else if (loss.has_triple_loss() && inputs.size() == 3) {
    drawn_from = {inputs[0], inputs[2]};
    triple = inputs;
  }
}

uint64_t hash_of_triple(uint64_t head, uint64_t relation, uint64_t tail) {
  return mix(mix(mix(head + kGoldenRatio) + relation) + tail);
}

}  // namespace troupe
