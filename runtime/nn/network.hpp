#pragma once

#include <string>

#include "runtime/host/stopwatch.hpp"
#include "runtime/nn/wiring.hpp"

namespace troupe {

/// What the backward pass needs to know of the job.
struct GradientSettings {
  /// If above 0, a batch's whole gradient is scaled down to at most this length.
  float clip_norm = 0;
  /// The learning rate if the optimiser is plain SGD, and otherwise 0. A layer may then take SGD
  /// steps of its own within a batch.
  float sgd_rate = 0;
};

/// A graph with the buffers to run it on one batch at a time. Not thread-safe: each trainer thread
/// has its own. The order is bind, pull, forward, and for training backward and push.
class Network {
 public:
  /// Throws if the graph is wrong, naming the model and the layer.
  Network(const pb::Graph& graph, const Schema& schema,
          std::shared_ptr<const Vocabulary> vocabulary = std::make_shared<Vocabulary>(),
          GradientSettings settings = {});

  const TableSpecs& tables() const { return built_.tables; }
  /// Null if no layer has this name.
  const Value* find(const std::string& name) const;

  /// Lists the keys that `batch` needs. It must live until the step is over.
  Exchange& bind(const pb::Batch& batch, Purpose purpose, Stopwatch& watch);
  const Outcome& forward(Stopwatch& watch);
  void backward(Stopwatch& watch);
  /// Fills in the exchange's `clicks`.
  void count_clicks();

 private:
  Step step();
  void add_penalties();
  void clip();

  std::shared_ptr<const Vocabulary> vocabulary_;
  GradientSettings settings_;
  BuiltGraph built_;
  Exchange exchange_;
  const pb::Batch* batch_ = nullptr;
  Purpose purpose_ = Purpose::kTrain;
};

/// The tables that a graph has for this input. The scan's findings must be in the input already.
TableSpecs tables_of(const pb::Graph& graph, const pb::Input& input);

}  // namespace troupe
