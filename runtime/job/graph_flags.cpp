#include "runtime/job/graph_flags.hpp"

#include <cmath>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

uint32_t width_for(const std::string& name, float factor, uint32_t dim) {
  const double width = static_cast<double>(factor) * dim;
  if (width == std::floor(width) && width >= 0 && width <= UINT32_MAX)
    return static_cast<uint32_t>(width);
  throw UsageError(
      "--dim: {} would have the width {}\n  choose a --dim that makes the width a whole number",
      name, width);
}

bool set_dim(pb::Graph& graph, uint32_t dim) {
  bool found = false;
  for (pb::Table& table : *graph.mutable_table()) {
    if (!table.has_dim_factor() && table.name() != "embedding") continue;
    table.set_width(width_for("table " + quote(table.name()),
                              table.has_dim_factor() ? table.dim_factor() : 1, dim));
    found = true;
  }
  for (pb::Layer& layer : *graph.mutable_layer()) {
    if (!layer.fully_connected().has_dim_factor()) continue;
    pb::FullyConnected& dense = *layer.mutable_fully_connected();
    dense.clear_width();
    dense.add_width(width_for("layer " + quote(layer.name()), dense.dim_factor(), dim));
    found = true;
  }
  return found;
}

bool set_hidden(pb::Graph& graph, const google::protobuf::RepeatedField<uint32_t>& widths) {
  bool found = false;
  for (pb::Layer& layer : *graph.mutable_layer()) {
    if (layer.name() != "hidden" && !layer.name().ends_with("_hidden")) continue;
    if (layer.has_fully_connected()) *layer.mutable_fully_connected()->mutable_width() = widths;
    found = found || layer.has_fully_connected();
  }
  return found;
}

bool set_negatives(pb::Layer& loss, uint32_t count) {
  if (loss.has_skip_gram()) loss.mutable_skip_gram()->set_negatives(count);
  if (loss.has_sampled_loss()) loss.mutable_sampled_loss()->set_negatives(count);
  if (loss.has_triple_loss()) loss.mutable_triple_loss()->set_negatives(count);
  if (loss.has_in_batch_softmax()) loss.mutable_in_batch_softmax()->set_negatives(count);
  return loss.has_in_batch_softmax() || loss.has_skip_gram() || loss.has_sampled_loss() ||
         loss.has_triple_loss();
}

}  // namespace

bool follows_dim(const pb::Graph& graph) {
  if (graph.table().empty()) return false;
  const pb::Table& first = graph.table(0);
  return first.has_dim_factor() ? first.dim_factor() == 1 : first.name() == "embedding";
}

void move_flags_into_graph(pb::Job& job) {
  pb::Graph& graph = *job.mutable_graph();
  pb::Layer none;
  pb::Layer& loss = graph.layer().empty() ? none : *graph.mutable_layer()->rbegin();
  const auto require = [&](bool has_place, std::string_view flag, std::string_view place) {
    if (!has_place) throw UsageError("{}: model {} has no {}", flag, quote(graph.name()), place);
  };
  if (job.has_dim()) require(set_dim(graph, job.dim()), "--dim", R"(table named "embedding")");
  if (!job.hidden().empty()) {
    require(set_hidden(graph, job.hidden()), "--hidden", R"(fully_connected layer named "hidden")");
  }
  if (job.has_negatives())
    require(set_negatives(loss, job.negatives()), "--negatives",
            "loss that draws negative samples");
  if (job.has_window()) {
    require(loss.has_skip_gram(), "--window", "skip_gram layer");
    loss.mutable_skip_gram()->set_window(job.window());
  }
  if (job.has_kept_negatives()) {
    require(loss.has_sigmoid_cross_entropy(), "--kept-negatives", "sigmoid_cross_entropy layer");
    loss.mutable_sigmoid_cross_entropy()->set_kept_negatives(job.kept_negatives());
  }
  job.clear_dim();
  job.clear_hidden();
  job.clear_negatives();
  job.clear_window();
  job.clear_kept_negatives();
}

}  // namespace troupe
