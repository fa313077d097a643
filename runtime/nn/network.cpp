#include "runtime/nn/network.hpp"

#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/format.hpp"
#include "runtime/kernels/elementwise.hpp"

namespace troupe {

Network::Network(const pb::Graph& graph, const Schema& schema,
                 std::shared_ptr<const Vocabulary> vocabulary, GradientSettings settings)
    : vocabulary_(std::move(vocabulary)), settings_(settings) {
  try {
    built_ = wire(graph, schema, *vocabulary_);
  } catch (const Error& error) {
    throw Error("model {}: {}", quote(graph.name()), error.what());
  }
  exchange_.resize(built_.tables.size());
}

Step Network::step() {
  if (purpose_ != Purpose::kTrain) return {*batch_, batch_->records(), exchange_, purpose_, 0};
  const float sgd_rate = settings_.sgd_rate * batch_->rate_factor();
  return {*batch_, batch_->records(), exchange_, purpose_, sgd_rate, settings_.operands};
}

const Value* Network::find(const std::string& name) const {
  const auto found = built_.values.find(name);
  return found == built_.values.end() ? nullptr : &found->second;
}

Exchange& Network::bind(const pb::Batch& batch, Purpose purpose, Stopwatch& watch) {
  batch_ = &batch;
  purpose_ = purpose;
  for (TableExchange& table : exchange_) {
    table.keys.clear();
    table.rate_factor = batch.rate_factor();
  }
  for (const auto& named : built_.layers) named.layer->collect_keys(step());
  watch.lap("collect keys");
  return exchange_;
}

const Outcome& Network::forward(Stopwatch& watch) {
  for (size_t i = 0; i < exchange_.size() && purpose_ == Purpose::kTrain; ++i) {
    const pb::TableSpec& table = built_.tables[i];
    exchange_[i].gradients.resize((is_dense(table) ? table.rows() : exchange_[i].keys.size()) *
                                  table.width());
    exchange_[i].has_gradients = false;
  }
  for (const auto& [name, layer] : built_.layers) {
    layer->forward(step());
    watch.lap("forward ", name);
  }
  return *built_.outcome;
}

void Network::backward(Stopwatch& watch) {
  for (size_t i = built_.layers.size(); batch_->records() > 0 && i-- > 0;) {
    built_.layers[i].layer->backward(step());
    watch.lap("backward ", built_.layers[i].name);
  }
  // A table to which no layer gave a gradient gets zeros.
  for (TableExchange& table : exchange_) table.gradient_sums();
  add_penalties();
  if (settings_.clip_norm > 0) clip();
}

void Network::add_penalties() {
  for (size_t i = 0; i < exchange_.size(); ++i) {
    const pb::TableSpec& spec = built_.tables[i];
    if (spec.l2() == 0) continue;
    const std::span<float> gradients = exchange_[i].gradients;
    if (is_dense(spec)) add_scaled(exchange_[i].matrix, spec.l2(), gradients);
    for (size_t key = 0; key < exchange_[i].keys.size(); ++key) {
      add_scaled(exchange_[i].rows[key], spec.l2(),
                 gradients.subspan(key * spec.width(), spec.width()));
    }
  }
}

void Network::clip() {
  double squares = 0;
  for (const TableExchange& table : exchange_) {
    squares += dot(table.gradients.data(), table.gradients.data(), table.gradients.size());
  }
  const auto scale = static_cast<float>(settings_.clip_norm / std::sqrt(squares));
  if (scale >= 1) return;
  for (TableExchange& table : exchange_) {
    for (float& gradient : table.gradients) gradient *= scale;
  }
}

void Network::count_clicks() {
  for (TableExchange& table : exchange_) table.clicks.assign(table.keys.size(), 0);
  for (const Embedded& lookup : built_.embeddings) {
    uint32_t at = 0;
    for (size_t list = 0; const uint32_t end : lookup.ends) {
      const bool clicked = batch_->labels().data()[list++ / lookup.slots] == 1;
      for (; at < end; ++at) exchange_[lookup.table].clicks[lookup.rows[at]] += clicked ? 1 : 0;
    }
  }
}

size_t Network::buffer_bytes() const {
  size_t floats = 0;
  for (const Matrix& matrix : built_.matrices)
    floats += matrix.values.capacity() + matrix.gradients.capacity();
  for (const TableExchange& table : exchange_)
    floats += table.gradients.capacity() + table.stand_ins.capacity();
  return floats * sizeof(float);
}

TableSpecs tables_of(const pb::Graph& graph, const pb::Input& input) {
  return Network(graph, schema_of(input)).tables();
}

}  // namespace troupe
