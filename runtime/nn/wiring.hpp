#pragma once

#include <concepts>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "messages/graph.pb.h"
#include "runtime/data/records/schema.hpp"
#include "runtime/nn/layer.hpp"
#include "runtime/nn/vocabulary.hpp"

namespace troupe {

/// The output of a layer.
using Value = std::variant<Matrix*, Embedded*, Outcome*>;

/// A graph that is ready to run. Its values never move in memory, because layers refer to them.
struct BuiltGraph {
  struct NamedLayer {
    std::string name;
    std::unique_ptr<Layer> layer;
    bool in_item_tower = false;
  };
  TableSpecs tables;
  std::vector<NamedLayer> layers;
  std::map<std::string, Value> values;
  std::deque<Matrix> matrices;
  std::deque<Embedded> embeddings;
  std::unique_ptr<Outcome> outcome;
  /// The last of `layers`, if it scores items for users.
  ItemLoss* item_loss = nullptr;
};

/// Checks a graph against a schema, and builds its layers and buffers. If it throws, the message
/// names the layer or table at fault. The vocabulary must outlive the result.
BuiltGraph wire(const pb::Graph& graph, const Schema& schema, const Vocabulary& vocabulary);

/// Positions among a record's floats, such as those that some float slots cover.
using Columns = std::vector<size_t>;

/// The interface through which a `wire_` function checks a layer's description and connects the
/// layer to the graph. Its methods throw if the description is invalid, and the function may throw
/// too. Either way, the layer's name is put in front of the message.
class Wiring {
 public:
  static constexpr size_t kMaxWidth = 65536;
  static constexpr size_t kMaxDenseFloats = size_t{1} << 30;

  /// `item_tower` names the layers that run on candidate items, if the graph has any.
  Wiring(const Schema& schema, const Vocabulary& vocabulary, std::set<std::string> item_tower,
         BuiltGraph& built)
      : schema_(schema),
        vocabulary_(vocabulary),
        item_tower_(std::move(item_tower)),
        built_(built) {}
  void wire_layer(const pb::Layer& layer);
  /// The layers, and the tables, that some layer has read so far. A table is listed once for each
  /// reader.
  const std::set<std::string>& layers_read() const { return layers_read_; }
  const std::multiset<size_t>& tables_read() const { return tables_read_; }

  const pb::Layer& layer() const { return *layer_; }
  const Schema& schema() const { return schema_; }

  const Vocabulary& vocabulary() const { return vocabulary_; }

  void require_inputs(int count) const;
  /// Returns input `index`, which must have one vector for each record. It may be an earlier
  /// layer's output, or float slots.
  Matrix& matrix_input(int index);
  /// Returns the layer's only input, which must have one vector for each record.
  Matrix& matrix_input();
  /// Returns all the inputs. Either each must have one vector for each record, or all must be
  /// sequences over the same ids. An embedding counts as a sequence.
  std::vector<Matrix*> alike_inputs();
  /// Returns the layer's only input, whether or not it is a sequence.
  Matrix& any_input();
  /// Returns the layer's only input, which must be a sequence.
  Matrix& sequence_input();
  /// Returns input `index`, which must be a sequence.
  Matrix& sequence_input(int index);
  /// Returns the embedding over whose ids `sequence` runs.
  const Embedded& source_of(const Matrix& sequence) const;
  /// Returns input `index`, or null if it is not an embedding layer.
  Embedded* embedded_input(int index);
  /// Throws unless all the inputs have the same width.
  void require_same_width(const std::vector<Matrix*>& inputs) const;
  /// Returns the position in the schema of the one id slot that input `index` names.
  size_t id_slot_input(int index) const;
  /// Returns the positions in the schema of all the id slots that the inputs name.
  std::vector<size_t> id_slot_inputs() const;
  /// Returns the columns of all the float slots that the inputs name.
  Columns float_slot_inputs() const;

  /// Makes a matrix with one row for each record. The last value that a layer makes, with this or
  /// another `make_` method, is the output that the layer's name stands for.
  Matrix& make_matrix(size_t width, bool wants_gradient);
  /// Makes a matrix with the same rows as `input`, so it is a sequence if `input` is one.
  Matrix& make_like(const Matrix& input, size_t width, bool wants_gradient);
  Embedded& make_embedded(const std::string& table, size_t slots);
  /// Returns the output of an earlier embedding layer that makes the same keys as this one, whose
  /// output is `embedded`. Returns null if there is none, or if either table has another reader so
  /// far. So the two tables' key sets will be equal when this layer has added its keys.
  const Embedded* twin_of(const Embedded& embedded);
  Outcome& make_outcome(size_t width);
  /// Returns the outcome that all the heads share, which has a column for each label.
  Outcome& share_outcome();
  /// Marks a sparse table as read, and returns its index in the exchange.
  size_t use_table(const std::string& name);
  const pb::TableSpec& table(size_t place) const { return built_.tables[place]; }
  /// Adds a dense parameter called LAYER.`name`, or finds the one that the layer shares, and
  /// returns its index in the exchange. The layer's `bias` settings apply if `name` ends in "bias",
  /// and otherwise its `weights` settings do.
  size_t make_dense(const std::string& name, size_t rows, size_t width, float init_range);

  /// Constructs a Layer of type L, and appends it to the graph.
  template <class L, class... Args>
  void add(Args&&... args) {
    auto made = std::make_unique<L>(std::forward<Args>(args)...);
    if constexpr (std::derived_from<L, ItemLoss>) built_.item_loss = made.get();
    built_.layers.push_back({layer_->name(), std::move(made), in_item_tower()});
  }

 private:
  bool in_item_tower() const { return item_tower_.contains(layer_->name()); }
  /// Throws if the graph has two towers, and the slot belongs to the other one.
  void require_own_tower(const std::string& slot, bool is_item) const;
  Columns columns_of(const std::string& input, std::string_view wanted) const;
  const Value* find_layer(const std::string& name);
  Matrix& matrix_named(const std::string& input);
  [[noreturn]] void fail_on_input(const std::string& input, std::string_view wanted) const;

  const Schema& schema_;
  const Vocabulary& vocabulary_;
  std::set<std::string> item_tower_;
  BuiltGraph& built_;
  const pb::Layer* layer_ = nullptr;
  Value made_;
  bool made_dense_ = false;
  std::map<const Embedded*, Matrix*> sequences_;
  std::set<std::string> layers_read_;
  std::multiset<size_t> tables_read_;
  /// The first embedding layer's output for each way of choosing keys.
  std::map<std::string, const Embedded*> lookups_;
};

}  // namespace troupe
