#include "runtime/job/fit_graph.hpp"

#include <set>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/records/objective.hpp"
#include "runtime/job/label_heads.hpp"

namespace troupe {
namespace {

constexpr const char* kRangeTable = "range_embedding";
constexpr const char* kRangeRows = "range_rows";
constexpr const char* kRangeVectors = "range_vectors";

/// Inserts a layer with one input before `place`, and returns it.
pb::Layer& insert_layer(pb::Graph& graph, int place, const std::string& name,
                        const std::string& input) {
  pb::Layer& layer = *graph.add_layer();
  layer.set_name(name);
  layer.add_input(input);
  for (int i = graph.layer_size() - 1; i > place; --i)
    graph.mutable_layer()->SwapElements(i, i - 1);
  return layer;
}

/// Makes the layer called `name`, which gives one score, give one for each class.
void widen_to_classes(pb::Graph& graph, const std::string& name) {
  const auto found = std::ranges::find(*graph.mutable_layer(), name, &pb::Layer::name);
  pb::Layer none;
  pb::Layer& layer = found == graph.mutable_layer()->end() ? none : *found;
  const auto table =
      std::ranges::find(*graph.mutable_table(), layer.embedding().table(), &pb::Table::name);
  if (layer.has_fully_connected() && layer.fully_connected().width_size() <= 1) {
    layer.mutable_fully_connected()->clear_width();
    layer.mutable_fully_connected()->set_per_class(true);
  } else if (layer.has_embedding() && table != graph.mutable_table()->end() &&
             table->width() <= 1) {
    table->clear_width();
    table->set_per_class(true);
  } else if (layer.has_interaction() || layer.has_field_interaction() || layer.has_dot()) {
    // Each class weighs the dimensions of the products in its own way.
    if (layer.has_interaction()) layer.mutable_interaction()->set_per_dimension(true);
    if (layer.has_field_interaction()) layer.mutable_field_interaction()->set_per_dimension(true);
    if (layer.has_dot()) layer.mutable_multiply();
    layer.set_name(name + "_products");
    insert_layer(graph, static_cast<int>(found - graph.mutable_layer()->begin()) + 1, name,
                 layer.name())
        .mutable_fully_connected()
        ->set_per_class(true);
  } else if (layer.has_add() || layer.has_subtract() || layer.has_scale() || layer.has_dropout() ||
             layer.has_pool()) {
    for (const std::string& input : layer.input()) widen_to_classes(graph, input);
  } else {
    throw UsageError(
        "model {} cannot tell many classes apart, because layer {} gives only one score\n"
        "  end the graph with fully_connected {{ per_class: true }} and softmax_cross_entropy",
        quote(graph.name()), quote(name));
  }
}

/// Gives the layers and tables that have one score for each class `count` scores instead.
void fix_number_of_scores(pb::Graph& graph, uint32_t count) {
  for (pb::Layer& layer : *graph.mutable_layer()) {
    if (!layer.fully_connected().per_class()) continue;
    layer.mutable_fully_connected()->clear_per_class();
    layer.mutable_fully_connected()->add_width(count);
  }
  for (pb::Table& table : *graph.mutable_table()) {
    if (!table.per_class()) continue;
    table.clear_per_class();
    table.set_width(count);
  }
}

void fit_loss(pb::Graph& graph, Objective objective) {
  pb::Layer& loss = *graph.mutable_layer()->rbegin();
  if (objective != Objective::kBinary && loss.sigmoid_cross_entropy().has_kept_negatives())
    throw UsageError("--kept-negatives applies only to two classes");
  if (objective == Objective::kMulticlass && loss.has_sigmoid_cross_entropy() &&
      loss.input_size() == 1) {
    loss.mutable_softmax_cross_entropy();
    widen_to_classes(graph, loss.input(0));
  } else if (objective != Objective::kMulticlass && loss.has_softmax_cross_entropy()) {
    fix_number_of_scores(graph, 1);
    loss.mutable_sigmoid_cross_entropy();
  }
  if (objective == Objective::kRegression && loss.has_sigmoid_cross_entropy())
    loss.mutable_squared_error();
}

/// Makes a graph that has one loss give a score for each of `count` labels, which share all else.
void widen_to_labels(pb::Graph& graph, uint32_t count) {
  const auto has_heads = [](const pb::Layer& layer) {
    return layer.per_label() || layer.has_label();
  };
  if (std::ranges::any_of(graph.layer(), has_heads)) return;
  pb::Layer& loss = *graph.mutable_layer()->rbegin();
  if (loss.input_size() != 1 ||
      (!loss.has_sigmoid_cross_entropy() && !loss.has_softmax_cross_entropy())) {
    throw UsageError("model {} has a loss that --labels does not apply to\n  try --model mmoe",
                     quote(graph.name()));
  }
  if (loss.has_sigmoid_cross_entropy() && count > 1) widen_to_classes(graph, loss.input(0));
  fix_number_of_scores(graph, count);
  loss.mutable_sigmoid_cross_entropy();
  loss.set_per_label(true);
}

/// Puts a vector for each number's range beside the numbers, where the graph first joins them to
/// its other inputs.
void add_ranges(pb::Graph& graph) {
  auto& layers = *graph.mutable_layer();
  const auto join = std::ranges::find_if(layers, [](const pb::Layer& layer) {
    return layer.has_concat() && std::ranges::count(layer.input(), "@floats") > 0;
  });
  const auto has_ranges = [](const pb::Layer& layer) { return layer.embedding().bucket_floats(); };
  if (join == layers.end() || graph.table().empty() || std::ranges::any_of(layers, has_ranges))
    return;
  pb::Table& table = *graph.add_table() = graph.table(0);
  table.set_name(kRangeTable);
  table.set_dim_factor(1);
  join->add_input(kRangeVectors);
  const auto place = static_cast<int>(join - layers.begin());
  insert_layer(graph, place, kRangeVectors, kRangeRows).mutable_pool()->set_per_slot(true);
  pb::Embedding& rows = *insert_layer(graph, place, kRangeRows, "@floats").mutable_embedding();
  rows.set_table(kRangeTable);
  rows.set_bucket_floats(true);
}

/// Takes the pairs within the history out of each factorisation machine, so that the history acts
/// as one pooled feature. Those pairs say nothing about the item, and would drown the ones that do.
void leave_out_pairs_within_history(pb::Graph& graph) {
  auto& layers = *graph.mutable_layer();
  for (int place = 0; place < layers.size(); ++place) {
    const pb::Layer pairs = layers[place];
    const auto rows = std::ranges::find_if(layers, [&](const pb::Layer& layer) {
      return std::ranges::count(pairs.input(), layer.name()) > 0 &&
             std::ranges::count(layer.input(), "@ids") > 0;
    });
    if (!pairs.has_interaction() || rows == layers.end() || pairs.name().ends_with("_all"))
      continue;
    const pb::Embedding lookup = rows->embedding();
    const std::string& name = pairs.name();
    layers[place].set_name(name + "_all");
    *insert_layer(graph, ++place, name + "_history_rows", "@history").mutable_embedding() = lookup;
    *insert_layer(graph, ++place, name + "_history", name + "_history_rows").mutable_interaction() =
        pairs.interaction();
    pb::Layer& difference = insert_layer(graph, ++place, name, name + "_all");
    difference.add_input(name + "_history");
    difference.mutable_subtract();
  }
}

template <class List, class Test>
void erase_from(List& list, Test test) {
  list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
}

}  // namespace

void fit_graph_to_input(pb::Job& job) {
  pb::Graph& graph = *job.mutable_graph();
  if (graph.layer().empty()) return;
  if (const int labels = job.input().labels_size(); labels > 0)
    widen_to_labels(graph, static_cast<uint32_t>(labels));
  copy_layers_for_labels(job.input(), graph);
  if (job.input().has_objective()) fit_loss(graph, parse_objective(job.input().objective()));
  if (graph.defaults().fit_to_data() && !job.input().numbers().empty()) add_ranges(graph);
  if (graph.defaults().fit_to_data() && job.input().has_history())
    leave_out_pairs_within_history(graph);
}

void drop_added_ranges(pb::Graph& graph) {
  erase_from(*graph.mutable_table(),
             [](const pb::Table& table) { return table.name() == kRangeTable; });
  erase_from(*graph.mutable_layer(), [](const pb::Layer& layer) {
    return layer.name() == kRangeRows || layer.name() == kRangeVectors;
  });
  for (pb::Layer& layer : *graph.mutable_layer())
    erase_from(*layer.mutable_input(),
               [](const std::string& input) { return input == kRangeVectors; });
}

std::vector<std::string> unread_inputs(const pb::Job& job) {
  const Schema schema = schema_of(job.input());
  std::vector<std::string> names = schema.id_slots;
  for (const FloatSlot& slot : schema.float_slots) names.push_back(slot.name);
  std::set<std::string> read;
  for (const pb::Layer& layer : job.graph().layer()) {
    for (const std::string& input : layer.input()) {
      for (const size_t slot : id_slots_named(schema, input)) read.insert(schema.id_slots[slot]);
      for (const FloatSlot& slot : schema.float_slots) {
        if (names_float_slot(schema, input, slot.name)) read.insert(slot.name);
      }
    }
  }
  // The further slots of a time column are not the user's own.
  for (const pb::Column& column : job.input().columns()) {
    for (const std::string& part : float_slots_of(column)) {
      if (part != column.name()) read.insert(part);
    }
  }
  std::erase_if(names, [&](const std::string& name) { return !read.insert(name).second; });
  return names;
}

}  // namespace troupe
