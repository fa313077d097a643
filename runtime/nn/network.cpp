#include "runtime/nn/network.hpp"

#include "runtime/data/format.hpp"
#include "runtime/error.hpp"

namespace troupe {

Network::Network(const pb::Graph& graph, const Schema& schema) {
  try {
    circuit_ = wire(graph, schema);
  } catch (const Error& error) {
    throw Error("model {}: {}", quote(graph.name()), error.what());
  }
  exchange_.resize(circuit_.tables.size());
}

const Value* Network::find(const std::string& name) const {
  const auto found = circuit_.values.find(name);
  return found == circuit_.values.end() ? nullptr : &found->second;
}

Exchange& Network::bind(const pb::Batch& batch, Stopwatch& watch) {
  batch_ = &batch;
  for (TableExchange& table : exchange_) table.keys.clear();
  for (const auto& named : circuit_.layers) named.layer->collect_keys(step());
  watch.lap("collect keys");
  return exchange_;
}

const Outcome& Network::forward(Stopwatch& watch) {
  for (const auto& [name, layer] : circuit_.layers) {
    layer->forward(step());
    watch.lap("forward ", name);
  }
  return *circuit_.outcome;
}

void Network::backward(Stopwatch& watch) {
  for (size_t i = 0; i < exchange_.size(); ++i) {
    const pb::TableSpec& table = circuit_.tables[i];
    Floats& gradients = exchange_[i].gradients;
    gradients.resize((is_dense(table) ? table.rows() : exchange_[i].keys.size()) * table.width());
    exchange_[i].has_gradients = false;
    if (batch_->records() == 0) std::ranges::fill(gradients, 0.0F);
  }
  if (batch_->records() == 0) return;
  for (size_t i = circuit_.layers.size(); i-- > 0;) {
    circuit_.layers[i].layer->backward(step());
    watch.lap("backward ", circuit_.layers[i].name);
  }
}

void Network::count_clicks() {
  for (TableExchange& table : exchange_) table.clicks.assign(table.keys.size(), 0);
  for (const Embedded& lookup : circuit_.embeddings) {
    uint32_t at = 0;
    for (size_t list = 0; const uint32_t end : lookup.ends) {
      const bool clicked = batch_->labels().data()[list++ / lookup.slots] == 1;
      for (; at < end; ++at) exchange_[lookup.table].clicks[lookup.rows[at]] += clicked ? 1 : 0;
    }
  }
}

TableSpecs tables_of(const pb::Job& job) {
  return Network(job.graph(), schema_of(job.input())).tables();
}

}  // namespace troupe
