#pragma once

#include <string>

#include "runtime/host/stopwatch.hpp"
#include "runtime/nn/wiring.hpp"

namespace troupe {

/// A graph with the buffers to run it on one batch at a time. Not thread-safe: each trainer thread
/// has its own. The order is bind, pull, forward, and for training backward and push.
class Network {
 public:
  /// Throws if the graph is wrong, naming the model and the layer.
  Network(const pb::Graph& graph, const Schema& schema,
          std::shared_ptr<const Vocabulary> vocabulary = std::make_shared<Vocabulary>());
  /// With the job's input, clipping and rate.
  Network(const pb::Job& job, std::shared_ptr<const Vocabulary> vocabulary);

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
  float clip_norm_ = 0;
  float sgd_rate_ = 0;
  BuiltGraph built_;
  Exchange exchange_;
  const pb::Batch* batch_ = nullptr;
  Purpose purpose_ = Purpose::kTrain;
};

/// The tables that a job's model has. Its input must be frozen.
TableSpecs tables_of(const pb::Job& job);

}  // namespace troupe
