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

}  // namespace

BuiltGraph wire(const pb::Graph& graph, const Schema& schema, const Vocabulary& vocabulary) {
  if (graph.layer().empty()) throw Error("the graph has no layers");
  BuiltGraph built;
  Wiring wiring(schema, vocabulary, built);
  for_each_named("table", graph.table(), [&](const pb::Table& table, int) {
    if (table.per_class() && (table.has_width() || schema.classes.empty()))
      throw Error("per_class replaces the width, and needs a softmax_cross_entropy loss");
    const size_t width = table.per_class() ? schema.classes.size() : table.width();
    take_settings(table, add_table(built.tables, table.name(), width, table.init_range()));
  });
  const int last = graph.layer_size() - 1;
  for_each_named("layer", graph.layer(), [&](const pb::Layer& layer, int index) {
    wiring.wire_layer(layer);
    if (built.outcome && index < last) throw Error("a loss must be the last layer");
    if (!built.outcome && index == last) {
      throw Error("the last layer must be a loss, such as sigmoid_cross_entropy");
    }
  });
  for_each_named("layer", graph.layer(), [&](const pb::Layer& layer, int index) {
    if (index < last && !wiring.layers_read().contains(layer.name())) {
      throw Error("no later layer reads it");
    }
  });
  for_each_named("table", graph.table(), [&](const pb::Table&, int index) {
    if (!wiring.tables_read().contains(static_cast<size_t>(index))) {
      throw Error("no layer reads it");
    }
  });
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
  layers_read_.insert(name);
  return &found->second;
}

void Wiring::fail_on_input(const std::string& input, std::string_view wanted) const {
  std::vector<std::string> floats;
  for (const FloatSlot& slot : schema_.float_slots) floats.push_back(slot.name);
  throw Error("its input {} is not {}\n  the id slots in use: {}\n  the float slots in use: {}",
              quote(input), wanted, list_names(schema_.id_slots), list_names(floats));
}

Matrix& Wiring::matrix_named(const std::string& input) {
  const Value* value = find_layer(input);
  if (value == nullptr) {
    Columns columns = columns_named(schema_, input);
    if (columns.empty() && input != "@floats") {
      fail_on_input(input, "an earlier layer or a float slot");
    }
    return wire_float_slots(*this, std::move(columns));
  }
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
  Matrix& input = any_input();
  if (input.ends != nullptr) return input;
  throw Error("its input {} is not an earlier embedding layer, or a sequence made of one",
              quote(layer_->input(0)));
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
    if (named.empty() && input != "@ids") fail_on_input(input, "an id slot");
    slots.insert(slots.end(), named.begin(), named.end());
  }
  return slots;
}

Columns Wiring::float_slot_inputs() const {
  Columns all;
  for (const std::string& input : layer_->input()) {
    const Columns columns = columns_named(schema_, input);
    if (columns.empty() && input != "@floats") fail_on_input(input, "a float slot");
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
  pb::Layer keys = *layer_;
  keys.clear_name();
  keys.mutable_embedding()->clear_table();
  const Embedded* first = lookups_.emplace(keys.SerializeAsString(), &embedded).first->second;
  const bool alone =
      tables_read_.count(first->table) == 1 && tables_read_.count(embedded.table) == 1;
  return first != &embedded && alone ? first : nullptr;
}

Outcome& Wiring::make_outcome(size_t width) {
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
