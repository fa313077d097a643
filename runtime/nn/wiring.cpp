#include "runtime/nn/wiring.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

/// Copies a table's or a parameter's settings into `table`. Throws if they are invalid.
template <class Settings>
void take_settings(const Settings& settings, pb::TableSpec& table) {
  if (settings.has_init_range() + settings.has_init_stddev() + settings.has_init_value() > 1) {
    throw Error("it takes only one of init_range, init_stddev and init_value");
  }
  if (settings.has_init_range()) table.set_init_range(settings.init_range());
  if (settings.has_init_stddev() || settings.has_init_value()) table.set_init_range(0);
  if (settings.has_init_stddev()) table.set_init_stddev(settings.init_stddev());
  if (settings.has_init_value()) table.set_init_value(settings.init_value());
  if (settings.has_rate_factor()) table.set_rate_factor(settings.rate_factor());
  if (settings.has_l2()) table.set_l2(settings.l2());
  for (const float value : {table.init_range(), table.init_stddev(), table.rate_factor(),
                            table.l2(), std::abs(table.init_value())}) {
    if (!std::isfinite(value) || value < 0)
      throw Error("init_range, init_stddev, rate_factor and l2 must be 0 or more");
  }
}

pb::TableSpec& add_table(TableSpecs& tables, const std::string& name, size_t width,
                         float init_range) {
  if (name.empty()) throw Error("it needs a name");
  if (std::ranges::count(tables, name, &pb::TableSpec::name) > 0) {
    throw Error("another table is named {}", quote(name));
  }
  if (width == 0 || width > Wiring::kMaxWidth) {
    throw Error("its width must be from 1 to {}, not {}", Wiring::kMaxWidth, width);
  }
  pb::TableSpec& table = tables.emplace_back();
  table.set_name(name);
  table.set_width(static_cast<uint32_t>(width));
  table.set_init_range(init_range);
  return table;
}

/// Runs `check` on each part. If that throws, puts the part's name in front of the message.
template <class Parts, class Check>
void for_each_named(std::string_view kind, const Parts& parts, Check check) {
  for (int i = 0; i < parts.size(); ++i) {
    try {
      check(parts[i], i);
    } catch (const Error& error) {
      const std::string& name = parts[i].name();
      throw Error("{} {}: {}", kind, name.empty() ? std::to_string(i + 1) : quote(name),
                  error.what());
    }
  }
}

/// Returns the names of the layers that feed one input of the graph's last layer.
std::set<std::string> layers_behind(const pb::Graph& graph, int input) {
  std::set<std::string> wanted{graph.layer().rbegin()->input(input)};
  std::set<std::string> found;
  for (auto layer = graph.layer().rbegin() + 1; layer != graph.layer().rend(); ++layer) {
    if (wanted.erase(layer->name()) == 0) continue;
    found.insert(layer->name());
    wanted.insert(layer->input().begin(), layer->input().end());
  }
  return found;
}

/// Returns the names of the layers that run on candidate items, which most graphs do not have.
std::set<std::string> item_tower_of(const pb::Graph& graph) {
  const pb::Layer& loss = *graph.layer().rbegin();
  if (!loss.has_in_batch_softmax() || loss.input_size() != 2) return {};
  std::set<std::string> tower = layers_behind(graph, 1);
  for (const std::string& name : layers_behind(graph, 0)) {
    if (!tower.contains(name)) continue;
    throw Error(
        "layer {}: it feeds both the user's and the item's vector\n  give each tower a layer of "
        "its own; the two may use the same table, or share their parameters",
        quote(name));
  }
  return tower;
}

/// Throws unless each of the schema's labels has exactly one head, if the graph has any heads.
void require_heads(const pb::Graph& graph, const Schema& schema) {
  const bool has_heads = std::ranges::any_of(graph.layer(), &pb::Layer::has_label);
  for (const LabelColumn& label : schema.labels) {
    const auto heads = std::ranges::count(graph.layer(), label.name, &pb::Layer::label);
    if (heads > 1)
      throw Error("{} losses learn the label {}, but only one may", heads, quote(label.name));
    if (heads == 1 || !has_heads) continue;
    throw Error(
        "no loss learns the label {0}\n  add a loss with label: {0}, or take it out of --labels",
        quote(label.name));
  }
}

size_t width_of_table(const pb::Table& table, const Schema& schema) {
  if (table.per_class() && (table.has_width() || schema.classes.empty()))
    throw Error("per_class replaces the width, and needs a softmax_cross_entropy loss");
  const size_t width = table.per_class() ? schema.classes.size() : table.width();
  return table.per_field() ? width * count_fields(schema) : width;
}

}  // namespace

BuiltGraph wire(const pb::Graph& graph, const Schema& schema, const Vocabulary& vocabulary) {
  if (graph.layer().empty()) throw Error("the graph has no layers");
  BuiltGraph built;
  Wiring wiring(schema, vocabulary, item_tower_of(graph), built);
  for_each_named("table", graph.table(), [&](const pb::Table& table, int) {
    const size_t width = width_of_table(table, schema);
    take_settings(table, add_table(built.tables, table.name(), width, table.init_range()));
  });
  const int last = graph.layer_size() - 1;
  for_each_named("layer", graph.layer(), [&](const pb::Layer& layer, int index) {
    wiring.wire_layer(layer);
    const bool is_loss = std::holds_alternative<Outcome*>(built.values[layer.name()]);
    if (is_loss && index < last && !layer.has_label()) {
      throw Error(
          "a loss must be the last layer\n  to train several losses, give each a label from "
          "--labels");
    }
    if (!is_loss && index == last) {
      throw Error("the last layer must be a loss, such as sigmoid_cross_entropy");
    }
  });
  for_each_named("layer", graph.layer(), [&](const pb::Layer& layer, int index) {
    if (index < last && !layer.has_label() && !wiring.layers_read().contains(layer.name())) {
      throw Error("no later layer reads it");
    }
  });
  for_each_named("table", graph.table(), [&](const pb::Table&, int index) {
    if (!wiring.tables_read().contains(static_cast<size_t>(index))) {
      throw Error("no layer reads it");
    }
  });
  require_heads(graph, schema);
  return built;
}

void Wiring::wire_layer(const pb::Layer& layer) {
  layer_ = &layer;
  if (layer.name().empty()) throw Error("it needs a name");
  if (built_.values.contains(layer.name())) throw Error("an earlier layer has the same name");
  if (layer.input().empty()) throw Error("it has no input");
  made_dense_ = false;
  wire_by_kind(*this);
  if ((layer.has_weights() || layer.has_bias()) && layer.has_shares())
    throw Error(
        "it shares another layer's parameters, so it cannot have weights or bias settings\n  move "
        "those settings to the layer that it shares");
  if ((layer.has_weights() || layer.has_bias() || layer.has_shares()) && !made_dense_)
    throw Error("it has no weights or bias, so weights, bias and shares do not apply to it");
  built_.values[layer.name()] = made_;
}

void Wiring::require_inputs(int count) const {
  if (layer_->input_size() == count) return;
  if (count > 1) throw Error("it takes {} inputs, not {}", count, layer_->input_size());
  throw Error("it takes one input, not {}\n  join them with a concat layer", layer_->input_size());
}

const Value* Wiring::find_layer(const std::string& name) {
  const auto found = built_.values.find(name);
  if (found == built_.values.end()) return nullptr;
  if (std::holds_alternative<Outcome*>(found->second)) {
    throw Error("its input {} is a loss, which has no output\n  read that loss's own input instead",
                quote(name));
  }
  layers_read_.insert(name);
  return &found->second;
}

void Wiring::fail_on_input(const std::string& input, std::string_view wanted) const {
  if ((input == "@item" && !schema_.item_slot) || (input == "@history" && !schema_.history_slot)) {
    throw Error(
        "it reads {}, but the job has no such column\n  pass --item COLUMN and --history COLUMN",
        quote(input));
  }
  std::vector<std::string> floats;
  for (const FloatSlot& slot : schema_.float_slots) floats.push_back(slot.name);
  throw Error("its input {} is not {}\n  the id slots in use: {}\n  the float slots in use: {}",
              quote(input), wanted, list_names(schema_.id_slots), list_names(floats));
}

void Wiring::require_own_tower(const std::string& slot, bool is_item) const {
  if (item_tower_.empty()) return;
  const bool of_item = is_item || std::ranges::count(schema_.item_features, slot) > 0;
  if (of_item == in_item_tower()) return;
  if (of_item) {
    throw Error(
        "it feeds the user's vector, but reads {}, which describes the item to predict\n  read "
        "\"@history\" or \"@user_features\" instead",
        quote(slot));
  }
  throw Error(
      "it feeds the item's vector, but reads {}, which does not describe an item\n  read "
      "\"@item\" or \"@item_features\" instead",
      quote(slot));
}

Columns Wiring::columns_of(const std::string& input, std::string_view wanted) const {
  Columns columns = columns_named(schema_, input);
  if (columns.empty() && (input == "@ids" || !may_name_no_slot(input)))
    fail_on_input(input, wanted);
  for (size_t first = 0; const FloatSlot& slot : schema_.float_slots) {
    if (std::ranges::binary_search(columns, first)) require_own_tower(slot.name, false);
    first += slot.width;
  }
  return columns;
}

Matrix& Wiring::matrix_named(const std::string& input) {
  const Value* value = find_layer(input);
  if (value == nullptr)
    return wire_float_slots(*this, columns_of(input, "an earlier layer or a float slot"));
  if (std::holds_alternative<Matrix*>(*value)) return *std::get<Matrix*>(*value);
  const Embedded* embedded = std::get<Embedded*>(*value);
  Matrix*& sequence = sequences_[embedded];
  if (sequence == nullptr) sequence = &wire_sequence(*this, *embedded);
  return *sequence;
}

Matrix& Wiring::matrix_input(int index) {
  Matrix& input = matrix_named(layer_->input(index));
  if (input.ends == nullptr) return input;
  throw Error(
      "its input {} is a sequence, but it needs one vector for each record\n  put a pool layer "
      "between them",
      quote(layer_->input(index)));
}

Matrix& Wiring::matrix_input() {
  require_inputs(1);
  return matrix_input(0);
}

std::vector<Matrix*> Wiring::alike_inputs() {
  std::vector<Matrix*> inputs;
  for (const std::string& input : layer_->input()) {
    inputs.push_back(&matrix_named(input));
    if (inputs.back()->ends == inputs[0]->ends) continue;
    throw Error(
        "its inputs {} and {} are not sequences over the same ids\n  put a pool layer after each "
        "sequence",
        quote(layer_->input(0)), quote(input));
  }
  return inputs;
}

Matrix& Wiring::any_input() {
  require_inputs(1);
  return matrix_named(layer_->input(0));
}

Matrix& Wiring::sequence_input() {
  require_inputs(1);
  return sequence_input(0);
}

Matrix& Wiring::sequence_input(int index) {
  Matrix& input = matrix_named(layer_->input(index));
  if (input.ends != nullptr) return input;
  throw Error("its input {} is not an earlier embedding layer, or a sequence made of one",
              quote(layer_->input(index)));
}

const Embedded& Wiring::source_of(const Matrix& sequence) const {
  for (const auto& [embedded, rows] : sequences_) {
    if (rows->ends == sequence.ends) return *embedded;
  }
  throw Error("its input is not a sequence made of an embedding layer");
}

Embedded* Wiring::embedded_input(int index) {
  const Value* value = find_layer(layer_->input(index));
  return value != nullptr && std::holds_alternative<Embedded*>(*value) ? std::get<Embedded*>(*value)
                                                                       : nullptr;
}

void Wiring::require_same_width(const std::vector<Matrix*>& inputs) const {
  for (int i = 0; const Matrix* input : inputs) {
    if (input->width != inputs[0]->width) {
      throw Error("its inputs differ in width: {} has {} and {} has {}", quote(layer_->input(0)),
                  inputs[0]->width, quote(layer_->input(i)), input->width);
    }
    ++i;
  }
}

size_t Wiring::id_slot_input(int index) const {
  const std::vector<size_t> slots = id_slots_named(schema_, layer_->input(index));
  if (slots.size() != 1) fail_on_input(layer_->input(index), "one id slot");
  return slots[0];
}

std::vector<size_t> Wiring::id_slot_inputs() const {
  std::vector<size_t> slots;
  for (const std::string& input : layer_->input()) {
    const std::vector<size_t> named = id_slots_named(schema_, input);
    if (named.empty() && (input == "@floats" || !may_name_no_slot(input)))
      fail_on_input(input, "an id slot");
    for (const size_t slot : named)
      require_own_tower(schema_.id_slots[slot], slot == schema_.item_slot);
    slots.insert(slots.end(), named.begin(), named.end());
  }
  return slots;
}

Columns Wiring::float_slot_inputs() const {
  Columns all;
  for (const std::string& input : layer_->input()) {
    const Columns columns = columns_of(input, "a float slot");
    all.insert(all.end(), columns.begin(), columns.end());
  }
  return all;
}

Matrix& Wiring::make_matrix(size_t width, bool wants_gradient) {
  Matrix& matrix = built_.matrices.emplace_back();
  matrix.width = width;
  matrix.wants_gradient = wants_gradient;
  made_ = &matrix;
  return matrix;
}

Matrix& Wiring::make_like(const Matrix& input, size_t width, bool wants_gradient) {
  Matrix& matrix = make_matrix(width, wants_gradient);
  matrix.ends = input.ends;
  return matrix;
}

size_t Wiring::use_table(const std::string& name) {
  const auto found = std::ranges::find(built_.tables, name, &pb::TableSpec::name);
  if (found == built_.tables.end() || is_dense(*found)) {
    throw Error("the graph declares no table {}", quote(name));
  }
  return *tables_read_.insert(static_cast<size_t>(found - built_.tables.begin()));
}

Embedded& Wiring::make_embedded(const std::string& table, size_t slots) {
  Embedded& embedded = built_.embeddings.emplace_back();
  embedded.table = use_table(table);
  embedded.width = built_.tables[embedded.table].width();
  embedded.slots = slots;
  made_ = &embedded;
  return embedded;
}

const Embedded* Wiring::twin_of(const Embedded& embedded) {
  // The item tower collects its keys last, when other layers may have added keys to its tables.
  if (in_item_tower()) return nullptr;
  pb::Layer keys = *layer_;
  keys.clear_name();
  keys.mutable_embedding()->clear_table();
  const Embedded* first = lookups_.emplace(keys.SerializeAsString(), &embedded).first->second;
  const bool alone =
      tables_read_.count(first->table) == 1 && tables_read_.count(embedded.table) == 1;
  return first != &embedded && alone ? first : nullptr;
}

Outcome& Wiring::share_outcome() {
  if (!built_.outcome) return make_outcome(schema_.labels.size());
  made_ = built_.outcome.get();
  return *built_.outcome;
}

Outcome& Wiring::make_outcome(size_t width) {
  if (built_.outcome) throw Error("an earlier loss has a label, so this one needs a label too");
  built_.outcome = std::make_unique<Outcome>();
  built_.outcome->predictions.width = width;
  made_ = built_.outcome.get();
  return *built_.outcome;
}

size_t Wiring::make_dense(const std::string& name, size_t rows, size_t width, float init_range) {
  TableSpecs& tables = built_.tables;
  made_dense_ = true;
  if (layer_->has_shares()) {
    const auto found =
        std::ranges::find(tables, layer_->shares() + "." + name, &pb::TableSpec::name);
    if (found == tables.end() || found->rows() != rows || found->width() != width) {
      throw Error("it shares {}, but no earlier layer of that name has {} of {} x {}",
                  quote(layer_->shares()), name, rows, width);
    }
    return static_cast<size_t>(found - tables.begin());
  }
  pb::TableSpec& table = add_table(tables, layer_->name() + "." + name, width, init_range);
  if (rows * width > kMaxDenseFloats) {
    throw Error("its {} x {} weights are more than the limit of {}", rows, width, kMaxDenseFloats);
  }
  table.set_rows(static_cast<uint32_t>(rows));
  take_settings(name.ends_with("bias") ? layer_->bias() : layer_->weights(), table);
  return tables.size() - 1;
}

}  // namespace troupe
