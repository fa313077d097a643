#include "runtime/nn/graph_growth.hpp"

#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/nn/network.hpp"

namespace troupe {
namespace {

/// Returns the places in a vector that has grown only at its end.
Places grown_at_end(size_t before, size_t now) {
  Places places{std::vector<size_t>(before), now};
  std::iota(places.of_old.begin(), places.of_old.end(), 0);
  return places;
}

Places ungrown(size_t width) { return grown_at_end(width, width); }

/// Puts `part` after the end of `whole`.
void append_places(Places& whole, const Places& part) {
  for (const size_t place : part.of_old) whole.of_old.push_back(whole.width + place);
  whole.width += part.width;
}

/// Returns the places in a vector that has one `inner` vector for each value of `outer`.
Places nested_places(const Places& outer, const Places& inner) {
  Places places{{}, outer.width * inner.width};
  for (const size_t first : outer.of_old) {
    for (const size_t second : inner.of_old) places.of_old.push_back(first * inner.width + second);
  }
  return places;
}

/// Follows each value of each layer's output from a model to the same model with more inputs or
/// classes. The rows and columns of a dense parameter move as its layer's inputs and outputs do.
class GrowthWalk {
 public:
  GrowthWalk(const pb::Job& before, const pb::Job& now)
      : old_schema_(schema_of(before.input())),
        new_schema_(schema_of(now.input())),
        old_network_(before.graph(), old_schema_),
        new_network_(now.graph(), new_schema_),
        classes_(grown_at_end(old_schema_.classes.size(), new_schema_.classes.size())) {
    for (const pb::TableSpec& table : old_network_.tables())
      growth_[table.name()] = {ungrown(table.rows()), ungrown(table.width())};
    for (const pb::Table& table : now.graph().table()) {
      if (table.per_class()) note(table.name(), {{}, classes_});
      if (table.per_field())
        note(table.name(), {{}, nested_places(fields(), ungrown(table.width()))});
    }
    for (const pb::Layer& layer : now.graph().layer()) {
      try {
        outputs_[layer.name()] = output_of(layer);
      } catch (const Error& error) {
        throw Error("layer {} {}", quote(layer.name()), error.what());
      }
    }
    check_shapes();
  }

  const Growth& growth() const { return growth_; }

 private:
  /// Returns the places of the id slots that `input` names.
  Places id_slots(const std::string& input) const {
    std::map<std::string_view, size_t> now;
    for (const size_t slot : id_slots_named(new_schema_, input))
      now.emplace(new_schema_.id_slots[slot], now.size());
    Places places{{}, now.size()};
    for (const size_t slot : id_slots_named(old_schema_, input)) {
      const std::string& name = old_schema_.id_slots[slot];
      if (!now.contains(name)) throw Error("would no longer read {}", quote(name));
      places.of_old.push_back(now.at(name));
    }
    return places;
  }

  /// Returns the places of the floats that `input` names. New floats always come last.
  Places floats(const std::string& input) const {
    return grown_at_end(columns_named(old_schema_, input).size(),
                        columns_named(new_schema_, input).size());
  }

  Places fields() const {
    Places places = id_slots("@ids");
    append_places(places, floats("@floats"));
    return places;
  }

  Places input_of(const pb::Layer& layer, int index) const {
    const auto found = outputs_.find(layer.input(index));
    return found == outputs_.end() ? floats(layer.input(index)) : found->second;
  }

  /// Returns the places of the inputs of a layer that combines them value by value.
  Places common_input(const pb::Layer& layer) const {
    Places first = input_of(layer, 0);
    for (int i = 1; i < layer.input_size(); ++i) {
      if (input_of(layer, i) != first) throw Error("would pair its inputs' values differently");
    }
    return first;
  }

  /// Returns the width of a layer's output, or 0 if the layer is a loss.
  size_t width_of(const pb::Layer& layer) const {
    const Value& value = *new_network_.find(layer.name());
    if (std::holds_alternative<Matrix*>(value)) return std::get<Matrix*>(value)->width;
    return std::holds_alternative<Embedded*>(value) ? std::get<Embedded*>(value)->width : 0;
  }

  void note(const std::string& table, const TableGrowth& growth) {
    const auto found = growth_.find(table);
    if (found == growth_.end()) return;
    if (!noted_.insert(table).second && found->second != growth)
      throw Error("shares weights with a layer that would grow in another way");
    found->second = growth;
  }

  void note_dense(const pb::Layer& layer, const std::string& name, const TableGrowth& growth) {
    note((layer.has_shares() ? layer.shares() : layer.name()) + "." + name, growth);
  }

  Places embedding(const pb::Layer& layer) {
    Places& slots = slots_[layer.name()];
    for (const std::string& input : layer.input())
      append_places(slots, layer.embedding().bucket_floats() ? floats(input) : id_slots(input));
    const auto table = growth_.find(layer.embedding().table());
    return table == growth_.end() ? grown_at_end(0, width_of(layer)) : table->second.columns;
  }

  Places fully_connected(const pb::Layer& layer) {
    const pb::FullyConnected& settings = layer.fully_connected();
    const Places input = input_of(layer, 0);
    Places output = settings.per_class()    ? classes_
                    : settings.same_width() ? input
                                            : ungrown(width_of(layer));
    if (settings.width_size() > 1) {
      note_dense(layer, "1.weights", {input, ungrown(settings.width(0))});
    } else {
      note_dense(layer, "weights", {input, output});
      note_dense(layer, "bias", {ungrown(1), output});
    }
    return output;
  }

  /// Handles a loss, or a layer whose parameters and output cannot follow its inputs.
  Places other_layer(const pb::Layer& layer) const {
    const size_t width = width_of(layer);
    for (int i = 0; i < layer.input_size() && width > 0; ++i) {
      if (input_of(layer, i).has_grown()) throw Error("cannot take a wider input");
    }
    return ungrown(width);
  }

  Places output_of(const pb::Layer& layer) {
    if (old_network_.find(layer.name()) == nullptr) return grown_at_end(0, width_of(layer));
    Places first = input_of(layer, 0);
    switch (layer.kind_case()) {
      case pb::Layer::kEmbedding:
        return embedding(layer);
      case pb::Layer::kPool:
        return layer.pool().per_slot() ? nested_places(slots_[layer.input(0)], first) : first;
      case pb::Layer::kConcat:
        for (int i = 1; i < layer.input_size(); ++i) append_places(first, input_of(layer, i));
        return first;
      case pb::Layer::kFullyConnected:
        return fully_connected(layer);
      case pb::Layer::kLayerNorm:
        for (const char* name : {"gain", "bias"}) note_dense(layer, name, {ungrown(1), first});
        return first;
      case pb::Layer::kPosition:
        note_dense(layer, "weights", {ungrown(layer.position().length()), first});
        return first;
      case pb::Layer::kActivation:
      case pb::Layer::kScale:
      case pb::Layer::kDropout:
      case pb::Layer::kRepeat:
      case pb::Layer::kSoftmax:
      case pb::Layer::kNormalise:
        return first;
      case pb::Layer::kAdd:
      case pb::Layer::kSubtract:
      case pb::Layer::kMultiply:
      case pb::Layer::kDivide:
        return common_input(layer);
      case pb::Layer::kDot:
      case pb::Layer::kCosine:
      case pb::Layer::kInteraction:
        first = common_input(layer);
        return layer.interaction().per_dimension() ? first : ungrown(1);
      case pb::Layer::kFieldInteraction:
        return ungrown(width_of(layer));
      default:
        return other_layer(layer);
    }
  }

  /// Throws unless what the walk has found fits the tables of both models, as it does not if the
  /// graph itself was changed.
  void check_shapes() const {
    const TableSpecs& tables = new_network_.tables();
    for (const pb::TableSpec& old : old_network_.tables()) {
      const TableGrowth& own = growth_.at(old.name());
      const auto now = std::ranges::find(tables, old.name(), &pb::TableSpec::name);
      if (now == tables.end() || is_dense(*now) != is_dense(old) ||
          own.rows.of_old.size() != old.rows() || own.columns.of_old.size() != old.width() ||
          own.rows.width != now->rows() || own.columns.width != now->width())
        throw Error("table {} would have another shape", quote(old.name()));
    }
    for (const pb::TableSpec& table : tables) {
      if (is_dense(table) && !growth_.contains(table.name()))
        throw Error("the saved model has no table {}", quote(table.name()));
    }
  }

  Schema old_schema_;
  Schema new_schema_;
  Network old_network_;
  Network new_network_;
  Places classes_;
  /// The places in each layer's output, and those of each embedding layer's slots.
  std::map<std::string, Places> outputs_;
  std::map<std::string, Places> slots_;
  Growth growth_;
  /// The tables whose growth a layer has decided.
  std::set<std::string> noted_;
};

}  // namespace

pb::Input without_new_columns(pb::Input input, const pb::Input& before) {
  while (input.columns_size() > before.columns_size()) {
    const pb::Column& last = *input.columns().rbegin();
    if (!last.added_later() && last.kind() != pb::Column::IGNORED) break;
    const std::vector<std::string> slots = float_slots_of(last);
    while (!input.numbers().empty() &&
           std::ranges::count(slots, input.numbers().rbegin()->slot()) > 0)
      input.mutable_numbers()->RemoveLast();
    input.mutable_columns()->RemoveLast();
  }
  return input;
}

pb::Input without_new_classes(pb::Input input, const pb::Input& before) {
  while (!before.classes().empty() && input.classes_size() > before.classes_size())
    input.mutable_classes()->RemoveLast();
  return input;
}

Growth growth_between(const pb::Job& before, const pb::Job& now) {
  const pb::Input& old = before.input();
  const Schema schema = schema_of(old);
  if (schema_of(now.input()) == schema ||
      schema_of(without_new_classes(without_new_columns(now.input(), old), old)) != schema)
    return {};
  return GrowthWalk(before, now).growth();
}

}  // namespace troupe
