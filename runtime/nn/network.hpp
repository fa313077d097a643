#pragma once

// This folder turns a model's graph into a Network, and runs its forward and backward passes. The
// kinds of layer are in layers/, and the losses are in losses/.
//
// A network holds no parameters, and never touches a table or a socket. It lists the keys that it
// needs in an Exchange, reads the weights that its caller puts there, and leaves gradients.

#include <functional>
#include <optional>
#include <string>

#include "runtime/host/stopwatch.hpp"
#include "runtime/nn/wiring.hpp"

namespace troupe {

/// The settings of a job that affect how gradients are computed.
struct GradientSettings {
  /// If above 0, a batch's whole gradient is scaled down to at most this length.
  float clip_norm = 0;
  /// The learning rate if the optimiser is plain SGD, and otherwise 0. A layer may then take SGD
  /// steps of its own within a batch.
  float sgd_rate = 0;
  /// The numbers that the dense layers multiply in training. Scoring always uses float32.
  Operands operands = Operands::kFloat32;
};

/// A graph, with the buffers to run it on one batch at a time. For each batch, call `bind`, pull
/// the exchange, and call `forward`. To train, then call `backward` and push the exchange. Not
/// thread-safe: each trainer thread has its own.
class Network {
 public:
  /// Throws if the graph is invalid. The message names the model and the layer.
  Network(const pb::Graph& graph, const Schema& schema,
          std::shared_ptr<const Vocabulary> vocabulary = std::make_shared<Vocabulary>(),
          GradientSettings settings = {});

  const TableSpecs& tables() const { return built_.tables; }
  /// Returns the output of the layer called `name`, or null if there is no such layer.
  const Value* find(const std::string& name) const;

  /// Starts a step, and returns an exchange that lists the keys that `batch` needs. The batch must
  /// stay alive until the step is over.
  Exchange& bind(const pb::Batch& batch, Purpose purpose, Stopwatch& watch);
  const Outcome& forward(Stopwatch& watch);
  void backward(Stopwatch& watch);
  /// Says whether the next batches to predict are single records, or records that share many
  /// features. The fully connected layers then compute what is shared once.
  void expect_alike_records(bool alike) { has_alike_records_ = alike; }
  /// Counts each key's occurrences in records labelled 1, into the exchange's `clicks`.
  void count_clicks();

  /// Whether the loss scores items for users.
  bool ranks_items() const { return built_.item_loss != nullptr; }
  /// Says which stage the next batches belong to. The weights do not change during a test, so the
  /// test batches of one stage share one computation of all the items' vectors. If this is never
  /// called, each batch computes them.
  void set_stage(uint32_t stage);
  /// Runs only the item tower, and returns a row for each record of `items`. `fill` must pull the
  /// exchange that it is given. The result is valid until the item tower runs again. Throws unless
  /// the network ranks items.
  const Matrix& item_vectors(const pb::Batch& items, const std::function<void(Exchange&)>& fill);
  /// Does the same for the user tower. The rows are already divided by the temperature, so a score
  /// is a plain dot product.
  const Matrix& user_vectors(const pb::Batch& users, const std::function<void(Exchange&)>& fill);

  /// The memory that the layers' outputs and the exchange take, after the batches so far.
  size_t buffer_bytes() const;

 private:
  Step step(const pb::Batch& batch);
  /// Returns the batch that a layer works on in this step, or null if the layer does not run.
  const pb::Batch* batch_of(const BuiltGraph::NamedLayer& layer) const {
    return layer.in_item_tower ? candidates_ : batch_;
  }
  void start_step(const pb::Batch& batch, Purpose purpose);
  void collect_keys(bool of_item_tower, const pb::Batch& batch);
  void run_tower(bool item_tower, const pb::Batch& batch,
                 const std::function<void(Exchange&)>& fill);
  void add_penalties();
  void clip();

  std::shared_ptr<const Vocabulary> vocabulary_;
  GradientSettings settings_;
  BuiltGraph built_;
  Exchange exchange_;
  const pb::Batch* batch_ = nullptr;
  Purpose purpose_ = Purpose::kTrain;
  /// The batch that the item tower runs on in this step, or null if it does not run.
  const pb::Batch* candidates_ = nullptr;
  std::optional<uint32_t> stage_;
  /// Whether the item tower's output still holds this stage's vectors of all the items.
  bool has_all_items_ = false;
  bool has_alike_records_ = false;
};

/// Returns the tables that a graph has for this input. The input must already hold what the scan
/// found.
TableSpecs tables_of(const pb::Graph& graph, const pb::Input& input);

}  // namespace troupe
