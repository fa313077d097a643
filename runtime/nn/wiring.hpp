#pragma once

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

using Value = std::variant<Matrix*, Embedded*, Outcome*>;

/// A graph made ready to run. Values never move, because layers refer to them.
struct BuiltGraph {
  struct NamedLayer {
    std::string name;
    std::unique_ptr<Layer> layer;
  };
  TableSpecs tables;
  std::vector<NamedLayer> layers;
  std::map<std::string, Value> values;
  std::deque<Matrix> matrices;
  std::deque<Embedded> embeddings;
  std::unique_ptr<Outcome> outcome;
};

/// Checks a graph against a schema and plans its buffers. An Error names the layer or table.
/// The vocabulary must outlive the result.
BuiltGraph wire(const pb::Graph& graph, const Schema& schema, const Vocabulary& vocabulary);

/// Where float slots lie in a record's floats.
using Columns = std::vector<size_t>;

/// What a kind of layer is given to check its description and connect itself. Its methods throw,
/// and so may the layer: the layer's name is added to the message.
class Wiring {
 public:
  static constexpr size_t kMaxWidth = 65536;
  static constexpr size_t kMaxDenseFloats = size_t{1} << 30;

  Wiring(const Schema& schema, const Vocabulary& vocabulary, BuiltGraph& built)
      : schema_(schema), vocabulary_(vocabulary), built_(built) {}
  void wire_layer(const pb::Layer& layer);
  /// The layers and tables that something has read.
  const std::set<std::string>& layers_read() const { return layers_read_; }
  const std::set<size_t>& tables_read() const { return tables_read_; }

  const pb::Layer& layer() const { return *layer_; }
  const Schema& schema() const { return schema_; }

  const Vocabulary& vocabulary() const { return vocabulary_; }

  void require_inputs(int count) const;
  /// An input as an earlier layer's output or float slots, with a vector for each record.
  Matrix& matrix_input(int index);
  /// The same for the only input.
  Matrix& matrix_input();
  /// The inputs as that, or as sequences of the same ids. An embedding is such a sequence.
  std::vector<Matrix*> alike_inputs();
  Matrix& any_input();
  Matrix& sequence_input();
  /// Null if the input is no embedding layer.
  Embedded* embedded_input(int index);
  /// Throws unless the inputs have one width.
  void require_same_width(const std::vector<Matrix*>& inputs) const;
  /// The inputs as slots.
  size_t id_slot_input(int index) const;
  std::vector<size_t> id_slot_inputs() const;
  Columns float_slot_inputs() const;

  /// The last value that a layer makes is the one that its name stands for.
  Matrix& make_matrix(size_t width, bool wants_gradient);
  /// With the rows of `input`.
  Matrix& make_like(const Matrix& input, size_t width, bool wants_gradient);
  Embedded& make_embedded(const std::string& table, size_t slots);
  Outcome& make_outcome(size_t width);
  /// A sparse table's place in the exchange.
  size_t use_table(const std::string& name);
  const pb::TableSpec& table(size_t place) const { return built_.tables[place]; }
  /// Adds a dense parameter called LAYER.`name`, or finds the one that the layer shares, and
  /// returns its place. The layer's `bias` settings apply if the name ends so, and otherwise its
  /// `weights`.
  size_t make_dense(const std::string& name, size_t rows, size_t width, float init_range);

  template <class L, class... Args>
  void add(Args&&... args) {
    built_.layers.push_back({layer_->name(), std::make_unique<L>(std::forward<Args>(args)...)});
  }

 private:
  const Value* find_layer(const std::string& name);
  Matrix& matrix_named(const std::string& input);
  [[noreturn]] void fail_on_input(const std::string& input, std::string_view wanted) const;

  const Schema& schema_;
  const Vocabulary& vocabulary_;
  BuiltGraph& built_;
  const pb::Layer* layer_ = nullptr;
  Value made_;
  bool made_dense_ = false;
  std::map<const Embedded*, Matrix*> sequences_;
  std::set<std::string> layers_read_;
  std::set<size_t> tables_read_;
};

}  // namespace troupe
