#include "runtime/job/stages/advice.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/base/hash.hpp"
#include "runtime/data/records/loss_needs.hpp"

namespace troupe {
namespace {

/// Returns an embedding layer that looks up all id slots alike, and whose rows are then pooled into
/// one vector. Returns null if the graph has none.
const pb::Layer* find_merging_embedding(const pb::Graph& graph) {
  for (const pb::Layer& pool : graph.layer()) {
    if (!pool.has_pool() || pool.pool().per_slot() || pool.input().empty()) continue;
    for (const pb::Layer& layer : graph.layer()) {
      if (layer.name() == pool.input(0) && !layer.embedding().separate_slots() &&
          std::ranges::count(layer.input(), "@ids") > 0) {
        return &layer;
      }
    }
  }
  return nullptr;
}

}  // namespace

bool LabelOrder::is_unmixed(const pb::Tally& tally) {
  constexpr uint32_t kTooManyForChance = 16;
  return tally.has_only_label() && tally.records() >= kTooManyForChance;
}

void LabelOrder::add(const pb::Finished& finished) {
  const pb::MetricSums& sums = finished.sums();
  records_ += sums.records();
  batches_ += finished.staleness().batches();
  records_of_label_[0] += sums.scored() - sums.positives();
  records_of_label_[1] += sums.positives();
  for (uint32_t label = 0; const uint64_t records : sums.class_counts()) {
    if (records > 0) records_of_label_[label] += records;
    ++label;
  }
  for (const auto& unmixed : finished.unmixed()) unmixed_[unmixed.label()] += unmixed.records();
}

std::optional<std::string> LabelOrder::advice(bool has_header) const {
  // Rare clicks also leave many batches with a single label. So a label's batches count only if
  // chance would hardly ever fill a batch with it.
  uint64_t suspect = 0;
  for (const auto& [label, records] : unmixed_) {
    const auto all = static_cast<double>(records_);
    const auto own =
        static_cast<double>(records_of_label_.contains(label) ? records_of_label_.at(label) : 0);
    if (std::pow(own / all, all / static_cast<double>(batches_)) < 1e-4) suspect += records;
  }
  if (100 * suspect <= records_) return std::nullopt;
  return fmt::format(
      "the input seems to be sorted or split by label, so the model has mostly learned the last "
      "one\n"
      "  records are shuffled only within a window of one file: mix them first, as with `{}`",
      has_header ? "head -n 1 FILE; tail -q -n +2 FILES | shuf" : "cat FILES | shuf");
}

std::optional<std::string> advice_on_loss(const pb::Job& job, double loss) {
  const double guessing = std::log(std::max(job.input().classes_size(), 2));
  if (loss < 3 * guessing || job.input().label_kind() != pb::Input::CLASS) return std::nullopt;
  return fmt::format(
      "training has diverged: the loss is {:.3g}, and guessing would give {:.3g}\n  try a lower "
      "--learning-rate than {:g}, or scale down large input values",
      loss, guessing, job.optimizer().learning_rate());
}

std::optional<std::string> advice_on_pairs(uint64_t words, uint64_t pairs) {
  if (4 * pairs >= words) return std::nullopt;
  return fmt::format(
      "{} words gave only {} pairs to learn from or to score\n  each line needs several words that "
      "are in the vocabulary; for a small text, pass --set layer.loss.skip_gram.subsample=0",
      words, pairs);
}

std::optional<std::string> advice_on_negatives(const pb::Input& input, const pb::Batch& batch) {
  if (input.format() != "ranking" || batch.records() == 0) return std::nullopt;
  for (int list = 2; list < batch.ends_size(); list += 3) {
    if (batch.ends(list) - batch.ends(list - 1) != 1) return std::nullopt;
    const uint64_t word = batch.ids(static_cast<int>(batch.ends(list - 1)));
    if (word != stable_hash("0") && word != stable_hash("1")) return std::nullopt;
  }
  return "the third column seems to be a label, and the model will only learn to tell it from "
         "text\n  "
         "each row should have a query, a text that matches it, and a text that does not";
}

std::optional<std::string> advice_on_shared_ids(const pb::Graph& graph, const Schema& schema,
                                                const pb::Batch& batch) {
  const pb::Layer* layer = find_merging_embedding(graph);
  if (layer == nullptr || LossNeeds(graph).label_kind == pb::Input::NONE ||
      schema.id_slots.size() < 2)
    return std::nullopt;
  std::map<uint64_t, size_t> slot_of;
  uint32_t at = 0;
  for (size_t list = 0; const uint32_t end : batch.ends()) {
    size_t slot = list++ % schema.id_slots.size();
    // The item and the history are meant to share their ids.
    if (slot == schema.history_slot) slot = schema.item_slot.value_or(slot);
    for (; at < end; ++at) {
      const auto& [id, first_slot] = *slot_of.emplace(batch.ids().data()[at], slot).first;
      if (first_slot == slot) continue;
      return fmt::format(
          "id {} is in slots {} and {}, and this model treats both as the same feature\n  if slots "
          "number their ids separately, pass --set layer.{}.embedding.separate_slots=true",
          id, quote(schema.id_slots[first_slot]), quote(schema.id_slots[slot]), layer->name());
    }
  }
  return std::nullopt;
}

}  // namespace troupe
