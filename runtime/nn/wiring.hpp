#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "messages/graph.pb.h"
#include "runtime/data/schema.hpp"
#include "runtime/nn/layer.hpp"

namespace troupe {

using Value = std::variant<Matrix*, Embedded*, Outcome*>;

/// A graph made ready to run. Values never move, because layers refer to them.
struct Circuit {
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
Circuit wire(const pb::Graph& graph, const Schema& schema);

/// Where float slots lie in a record's floats.
using Columns = std::vector<size_t>;

/// What a kind of layer is given to check its description and connect itself. Its methods throw,
/// and so may the layer: the layer's name is added to the message.
class Wiring {
 public:
  static constexpr size_t kMaxWidth = 65536;
  static constexpr size_t kMaxDenseFloats = size_t{1} << 30;

  Wiring(const Schema& schema, Circuit& circuit) : schema_(schema), circuit_(circuit) {}
  void wire_layer(const pb::Layer& layer);
  /// The layers and tables that something has read.
  const std::set<std::string>& layers_read() const { return layers_read_; }
  const std::set<size_t>& tables_read() const { return tables_read_; }

  const pb::Layer& layer() const { return *layer_; }
  const Schema& schema() const { return schema_; }

  /// The inputs as earlier layers' outputs or float slots.
  std::vector<Matrix*> matrix_inputs();
  Matrix& matrix_input();
  Embedded& embedded_input();
  /// The inputs as slots.
  std::vector<size_t> id_slot_inputs() const;
  Columns float_slot_inputs() const;

  /// The last value that a layer makes is the one that its name stands for.
  Matrix& make_matrix(size_t width, bool wants_gradient);
  Embedded& make_embedded(const std::string& table, size_t slots);
  Outcome& make_outcome(size_t width);
  /// Adds a dense parameter called LAYER.`name`, and returns its place in the exchange.
  size_t make_dense(const std::string& name, size_t rows, size_t width, float init_range);

  template <class L, class... Args>
  void add(Args&&... args) {
    circuit_.layers.push_back({layer_->name(), std::make_unique<L>(std::forward<Args>(args)...)});
  }

 private:
  const std::string& only_input() const;
  const Value* find_layer(const std::string& name);
  Matrix& matrix_named(const std::string& input);
  Columns columns_named(const std::string& input) const;
  [[noreturn]] void fail_on_input(const std::string& input, std::string_view wanted) const;

  const Schema& schema_;
  Circuit& circuit_;
  const pb::Layer* layer_ = nullptr;
  Value made_;
  std::set<std::string> layers_read_;
  std::set<size_t> tables_read_;
};

}  // namespace troupe
