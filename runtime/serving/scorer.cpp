#include "runtime/serving/scorer.hpp"

#include "runtime/data/records/loss_needs.hpp"

namespace troupe {

Scorer::Scorer(const ModelShape& shape, const pb::Input& input)
    : schema_(schema_of(shape.job.input())), batcher_(input), counts_(schema_.id_slots.size()) {
  const pb::Job& job = shape.job;
  const auto fill_rows = [this](Exchange& exchange) { fill(exchange); };
  if (LossNeeds(job.graph()).ranks_items) {
    find_lookups(job.graph(), towers_.emplace(job, shape.vocabulary, fill_rows).network());
    return;
  }
  const Network& network = predictor_.emplace(job, shape.vocabulary, fill_rows, 1).network();
  find_lookups(job.graph(), network);
  width_ = std::max<size_t>(schema_.labels.size(), 1);
  if (schema_.classes.empty() || job.input().has_positive_label()) return;
  const Value& loss = *network.find(job.graph().layer().rbegin()->name());
  const size_t outputs = std::get<Outcome*>(loss)->predictions.width;
  outputs == 2 ? first_output_ = 1 : width_ = outputs;
}

void Scorer::find_lookups(const pb::Graph& graph, const Network& network) {
  std::vector<bool> is_counted(schema_.id_slots.size());
  for (const pb::Layer& layer : graph.layer()) {
    if (!layer.has_embedding() || layer.embedding().bucket_floats()) continue;
    CountedLookup lookup{std::get<Embedded*>(*network.find(layer.name()))};
    lookup.is_cut = layer.embedding().last() > 0;
    for (const std::string& input : layer.input()) {
      for (const size_t slot : id_slots_named(schema_, input)) {
        // A request for recommendations does not run the item tower.
        const bool is_of_item =
            towers_ && (slot == schema_.item_slot ||
                        std::ranges::count(schema_.item_features, schema_.id_slots[slot]) > 0);
        lookup.slots.push_back(is_counted[slot] || is_of_item ? std::nullopt : std::optional(slot));
        is_counted[slot] = true;
      }
    }
    if (std::ranges::any_of(lookup.slots, &std::optional<size_t>::has_value))
      lookups_.push_back(std::move(lookup));
  }
}

void Scorer::start(const ModelVersion& version) {
  version_ = &version;
  predictions_.clear();
  std::ranges::fill(counts_, ValueCounts());
}

void Scorer::fill(Exchange& exchange) {
  exchange_ = &exchange;
  try {
    version_->fill(exchange);
  } catch (const Error& error) {
    throw DamagedModel(error.what());
  }
}

std::span<const double> Scorer::predict(const ModelVersion& version) {
  start(version);
  predictor_.value().network().expect_alike_records(rows().size() == 1 || rows().has_context());
  batcher_.for_each_batch([this](const pb::Batch& batch) { score(batch); });
  return predictions_;
}

std::span<const double> Scorer::predict_pool(const ModelVersion& version) {
  start(version);
  predictor_.value().network().expect_alike_records(pool_.records() == 1);
  score(pool_);
  return predictions_;
}

void Scorer::score(const pb::Batch& batch) {
  append_predictions(predictor_->unchecked_scores(batch));
  count_unknown_values(batch);
}

void Scorer::append_predictions(const Matrix& scores) {
  for (size_t record = 0; record < scores.records; ++record) {
    for (const float score :
         std::span(&scores.values[record * scores.width + first_output_], width_)) {
      if (!std::isfinite(score)) {
        throw Error("{}: it has values too large for this model",
                    RequestRows::name_of(predictions_.size() / width_));
      }
      predictions_.push_back(is_precise() ? predictor_->precise_score(record) : score);
    }
  }
}

std::vector<Ranking> Scorer::recommend(const ModelVersion& version, const ItemSearch& search,
                                       size_t top_k) {
  start(version);
  Recommender recommender(towers_.value(), search);
  std::vector<Ranking> rankings;
  batcher_.for_each_batch([&](const pb::Batch& users) {
    std::ranges::move(recommender.recommend(users, top_k), std::back_inserter(rankings));
    count_unknown_values(users);
  });
  cold_users_ = recommender.cold_users();
  return rankings;
}

Vectors Scorer::item_vectors(const ModelVersion& version) {
  start(version);
  return towers_.value().item_vectors();
}

void Scorer::count_unknown_values(const pb::Batch& batch) {
  const uint32_t* given_ends = batch.ends().data();
  for (const CountedLookup& lookup : lookups_) {
    const Embedded& embedded = *lookup.embedded;
    const auto& stored = (*exchange_)[embedded.table].stored;
    const uint32_t* end = embedded.ends.data();
    uint32_t begin = 0;
    for (size_t record = 0; record < batch.records(); ++record) {
      for (const std::optional<size_t>& slot : lookup.slots) {
        const std::span rows(embedded.rows.data() + begin, *end - begin);
        begin = *end++;
        if (!slot) continue;
        // The layer has left out the ids that --min-count does not admit, and they are unknown.
        const size_t list = record * counts_.size() + *slot;
        const size_t given = given_ends[list] - (list == 0 ? 0 : given_ends[list - 1]);
        size_t unknown = lookup.is_cut ? rows.size() : given;
        counts_[*slot].all += unknown;
        for (const uint32_t row : rows) unknown -= stored[row] != nullptr ? 1 : 0;
        counts_[*slot].unknown += unknown;
      }
    }
  }
}

}  // namespace troupe
