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

Step Network::step(const pb::Batch& batch) {
  if (purpose_ != Purpose::kTrain)
    return {batch, batch.records(), exchange_, purpose_, 0, Operands::kFloat32, has_alike_records_};
  const float sgd_rate = settings_.sgd_rate * batch_->rate_factor();
  return {batch, batch.records(), exchange_, purpose_, sgd_rate, settings_.operands};
}

const Value* Network::find(const std::string& name) const {
  const auto found = built_.values.find(name);
  return found == built_.values.end() ? nullptr : &found->second;
}

void Network::start_step(const pb::Batch& batch, Purpose purpose) {
  batch_ = &batch;
  candidates_ = nullptr;
  purpose_ = purpose;
  for (TableExchange& table : exchange_) {
    table.keys.clear();
    table.rate_factor = batch.rate_factor();
  }
}

void Network::collect_keys(bool of_item_tower, const pb::Batch& batch) {
  for (const auto& named : built_.layers) {
    if (named.in_item_tower == of_item_tower) named.layer->collect_keys(step(batch));
  }
}

Exchange& Network::bind(const pb::Batch& batch, Purpose purpose, Stopwatch& watch) {
  start_step(batch, purpose);
  collect_keys(false, batch);
  const bool lacks_items =
      purpose == Purpose::kTrain || (purpose == Purpose::kTest && !has_all_items_);
  if (ranks_items() && lacks_items) {
    candidates_ = &built_.item_loss->choose_candidates(step(batch));
    collect_keys(true, *candidates_);
  }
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
  for (const auto& named : built_.layers) {
    const pb::Batch* batch = batch_of(named);
    if (batch == nullptr) continue;
    named.layer->forward(step(*batch));
    watch.lap("forward ", named.name);
  }
  if (candidates_ != nullptr) has_all_items_ = stage_ && purpose_ == Purpose::kTest;
  return *built_.outcome;
}

void Network::backward(Stopwatch& watch) {
  for (size_t i = built_.layers.size(); batch_->records() > 0 && i-- > 0;) {
    built_.layers[i].layer->backward(step(*batch_of(built_.layers[i])));
    watch.lap("backward ", built_.layers[i].name);
  }
  // A table to which no layer gave a gradient gets zeros.
  for (TableExchange& table : exchange_) table.gradient_sums();
  add_penalties();
  if (settings_.clip_norm > 0) clip();
}

void Network::set_stage(uint32_t stage) {
  if (std::exchange(stage_, stage) != stage) has_all_items_ = false;
}

void Network::run_tower(bool item_tower, const pb::Batch& batch,
                        const std::function<void(Exchange&)>& fill) {
  if (!ranks_items()) throw Error("the model does not recommend items");
  start_step(batch, Purpose::kPredict);
  collect_keys(item_tower, batch);
  fill(exchange_);
  for (const auto& named : built_.layers) {
    if (named.in_item_tower == item_tower) named.layer->forward(step(batch));
  }
}

const Matrix& Network::item_vectors(const pb::Batch& items,
                                    const std::function<void(Exchange&)>& fill) {
  has_all_items_ = false;
  run_tower(true, items, fill);
  return built_.item_loss->item_vectors();
}

const Matrix& Network::user_vectors(const pb::Batch& users,
                                    const std::function<void(Exchange&)>& fill) {
  run_tower(false, users, fill);
  return built_.item_loss->user_vectors(step(users));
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
  if (batch_->labels().empty()) return;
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
