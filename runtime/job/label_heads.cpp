#include "runtime/job/label_heads.hpp"

#include <set>

namespace troupe {

void copy_layers_for_labels(const pb::Input& input, pb::Graph& graph) {
  google::protobuf::RepeatedPtrField<pb::Layer> layers;
  std::set<std::string> copied;
  for (pb::Layer& layer : *graph.mutable_layer()) {
    const bool is_copied = layer.per_label() && !input.labels().empty();
    layer.clear_per_label();
    if (!is_copied) {
      *layers.Add() = layer;
      continue;
    }
    for (const std::string& label : input.labels()) {
      pb::Layer& copy = *layers.Add() = layer;
      copy.set_name(layer.name() + '_' + label);
      for (std::string& name : *copy.mutable_input()) {
        if (copied.contains(name)) name += '_' + label;
      }
      if (!copy.has_sigmoid_cross_entropy() && !copy.has_squared_error()) continue;
      copy.set_label(label);
      if (std::ranges::count(input.label_scales(), label, &pb::Distribution::slot) > 0)
        copy.mutable_squared_error();
    }
    copied.insert(layer.name());
  }
  *graph.mutable_layer() = std::move(layers);
}

}  // namespace troupe
