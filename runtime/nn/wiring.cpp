#include "runtime/nn/wiring.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

size_t add_table(TableSpecs& tables, const std::string& name, size_t width, float init_range) {
  if (name.empty()) throw Error("it needs a name");
  if (std::ranges::count(tables, name, &pb::TableSpec::name) > 0) {
    throw Error("another table is named {}", quote(name));
  }
  if (width == 0 || width > Wiring::kMaxWidth) {
    throw Error("its width must be from 1 to {}, not {}", Wiring::kMaxWidth, width);
  }
  if (!std::isfinite(init_range) || init_range < 0) throw Error("init_range must be 0 or more");
  pb::TableSpec& table = tables.emplace_back();
  table.set_name(name);
  table.set_width(static_cast<uint32_t>(width));
  table.set_init_range(init_range);
  return tables.size() - 1;
}

/// Runs `check` on each part, putting the part's name in front of what it throws.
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

Circuit wire(const pb::Graph& graph, const Schema& schema) {
  if (graph.layer().empty()) throw Error("the graph has no layers");
  Circuit circuit;
  Wiring wiring(schema, circuit);
  for_each_named("table", graph.table(), [&](const pb::Table& table, int) {
    add_table(circuit.tables, table.name(), table.width(), table.init_range());
  });
  const int last = graph.layer_size() - 1;
  for_each_named("layer", graph.layer(), [&](const pb::Layer& layer, int index) {
    wiring.wire_layer(layer);
    if (circuit.outcome && index < last) throw Error("a loss must be the last layer");
    if (!circuit.outcome && index == last) {
      throw Error("the last layer must be sigmoid_cross_entropy or softmax_cross_entropy");
    }
  });
  for_each_named("layer", graph.layer(), [&](const pb::Layer& layer, int index) {
    if (index < last && !wiring.layers_read().contains(layer.name())) {
      throw Error("no later layer reads it");
    }
  });
  for_each_named("table", graph.table(), [&](const pb::Table&, int index) {
    if (!wiring.tables_read().contains(static_cast<size_t>(index))) {
      throw Error("no embedding layer reads it");
    }
  });
  return circuit;
}

void Wiring::wire_layer(const pb::Layer& layer) {
  layer_ = &layer;
  if (layer.name().empty()) throw Error("it needs a name");
  if (circuit_.values.contains(layer.name())) throw Error("an earlier layer has the same name");
  if (layer.input().empty()) throw Error("it has no input");
  wire_by_kind(*this);
  circuit_.values[layer.name()] = made_;
}

const std::string& Wiring::only_input() const {
  if (layer_->input_size() != 1) {
    throw Error("it takes one input, not {}; join them with a concat layer", layer_->input_size());
  }
  return layer_->input(0);
}

const Value* Wiring::find_layer(const std::string& name) {
  const auto found = circuit_.values.find(name);
  if (found == circuit_.values.end()) return nullptr;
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
    Columns columns = columns_named(input);
    if (columns.empty() && input != "@floats") {
      fail_on_input(input, "an earlier layer or a float slot");
    }
    return wire_float_slots(*this, std::move(columns));
  }
  if (!std::holds_alternative<Matrix*>(*value)) {
    throw Error("its input {} is a list of rows; put a pool layer between them", quote(input));
  }
  return *std::get<Matrix*>(*value);
}

std::vector<Matrix*> Wiring::matrix_inputs() {
  std::vector<Matrix*> inputs;
  for (const std::string& input : layer_->input()) inputs.push_back(&matrix_named(input));
  return inputs;
}

Matrix& Wiring::matrix_input() { return matrix_named(only_input()); }

Embedded& Wiring::embedded_input() {
  const Value* value = find_layer(only_input());
  if (value == nullptr || !std::holds_alternative<Embedded*>(*value)) {
    throw Error("its input {} is not an earlier embedding layer", quote(only_input()));
  }
  return *std::get<Embedded*>(*value);
}

std::vector<size_t> Wiring::id_slot_inputs() const {
  std::vector<size_t> slots;
  for (const std::string& input : layer_->input()) {
    const size_t before = slots.size();
    for (size_t slot = 0; slot < schema_.id_slots.size(); ++slot) {
      if (input == "@ids" || slot_matches(input, schema_.id_slots[slot])) slots.push_back(slot);
    }
    if (slots.size() == before && input != "@ids") fail_on_input(input, "an id slot");
  }
  return slots;
}

Columns Wiring::columns_named(const std::string& input) const {
  Columns columns;
  size_t offset = 0;
  for (const FloatSlot& slot : schema_.float_slots) {
    if (input == "@floats" || slot_matches(input, slot.name)) {
      for (size_t i = 0; i < slot.width; ++i) columns.push_back(offset + i);
    }
    offset += slot.width;
  }
  return columns;
}

Columns Wiring::float_slot_inputs() const {
  Columns all;
  for (const std::string& input : layer_->input()) {
    const Columns columns = columns_named(input);
    if (columns.empty() && input != "@floats") fail_on_input(input, "a float slot");
    all.insert(all.end(), columns.begin(), columns.end());
  }
  return all;
}

Matrix& Wiring::make_matrix(size_t width, bool wants_gradient) {
  Matrix& matrix = circuit_.matrices.emplace_back();
  matrix.width = width;
  matrix.wants_gradient = wants_gradient;
  made_ = &matrix;
  return matrix;
}

Embedded& Wiring::make_embedded(const std::string& table, size_t slots) {
  const auto found = std::ranges::find(circuit_.tables, table, &pb::TableSpec::name);
  if (found == circuit_.tables.end() || is_dense(*found)) {
    throw Error("the graph declares no table {}", quote(table));
  }
  Embedded& embedded = circuit_.embeddings.emplace_back();
  embedded.table = static_cast<size_t>(found - circuit_.tables.begin());
  embedded.width = found->width();
  embedded.slots = slots;
  tables_read_.insert(embedded.table);
  made_ = &embedded;
  return embedded;
}

Outcome& Wiring::make_outcome(size_t width) {
  circuit_.outcome = std::make_unique<Outcome>();
  circuit_.outcome->probabilities.width = width;
  made_ = circuit_.outcome.get();
  return *circuit_.outcome;
}

size_t Wiring::make_dense(const std::string& name, size_t rows, size_t width, float init_range) {
  const size_t table = add_table(circuit_.tables, layer_->name() + "." + name, width, init_range);
  if (rows * width > kMaxDenseFloats) {
    throw Error("its {} x {} weights are more than the limit of {}", rows, width, kMaxDenseFloats);
  }
  circuit_.tables[table].set_rows(static_cast<uint32_t>(rows));
  return table;
}

}  // namespace troupe
