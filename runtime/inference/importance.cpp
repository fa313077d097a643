#include "runtime/inference/importance.hpp"

#include <numeric>

#include "runtime/data/formats/columns.hpp"
#include "runtime/data/input/select_records.hpp"
#include "runtime/kernels/denormals.hpp"
#include "runtime/metrics/metrics.hpp"
#include "runtime/nn/network.hpp"

namespace troupe {
namespace {

/// A few records are shuffled several times, until about this many have been scored, so that the
/// luck of one shuffle matters less.
constexpr uint32_t kRecordsToScore = 10'000;
constexpr uint32_t kMostShuffles = 10;

/// Returns the names of the model's columns, each with the slots that come from it.
std::vector<std::pair<std::string, SwappedSlots>> columns_of(const pb::Input& input,
                                                             const Schema& schema) {
  std::map<std::string, std::string> column_of_slot;
  for (const pb::Column& column : input.columns()) {
    for (const std::string& slot : float_slots_of(column)) column_of_slot[slot] = column.name();
  }
  std::map<std::string, SwappedSlots> columns;
  const SwappedSlots none{
      std::vector<bool>(schema.id_slots.size()), std::vector<bool>(schema.floats_per_record()), {}};
  for (size_t slot = 0; const std::string& name : schema.id_slots)
    columns.try_emplace(name, none).first->second.id_slots[slot++] = true;
  for (size_t place = 0; const FloatSlot& slot : schema.float_slots) {
    SwappedSlots& own =
        columns.try_emplace(column_of_slot.try_emplace(slot.name, slot.name).first->second, none)
            .first->second;
    for (size_t i = 0; i < slot.width; ++i) own.floats[place++] = true;
  }
  return {columns.begin(), columns.end()};
}

/// Whether the scores lack an AUC because the records have one class, or some label is a number.
bool is_ranked_by_loss(const pb::Scores& scores) {
  return !scores.has_auc() && (scores.has_mean_label() || !scores.heads().empty());
}

class ShuffleScorer {
 public:
  ShuffleScorer(const pb::Job& job, ParameterStore& store, const pb::Batch& records)
      : schema_(schema_of(job.input())),
        network_(job.graph(), schema_, std::make_shared<Vocabulary>(job.dictionary(), job.graph())),
        store_(store),
        records_(records),
        order_(records.records()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  const Schema& schema() const { return schema_; }

  pb::Scores score(SwappedSlots* shuffled) {
    Metrics metrics(Metrics::kFine);
    const uint32_t shuffles =
        shuffled == nullptr ? 1
                            : std::clamp(kRecordsToScore / records_.records(), 1U, kMostShuffles);
    for (uint32_t shuffle = 0; shuffle < shuffles; ++shuffle) {
      if (shuffled != nullptr) Random{shuffle}.shuffle(std::span(shuffled->donors = order_));
      add_all(shuffled, metrics);
    }
    if (shuffled != nullptr) shuffled->donors = {};
    return shuffled == nullptr ? metrics.final_scores() : metrics.scores();
  }

 private:
  void add_all(const SwappedSlots* shuffled, Metrics& metrics) {
    [[maybe_unused]] const FlushDenormals flush;
    Stopwatch no_watch;
    for (size_t first = 0; first < order_.size(); first += kInOrder.batch_size) {
      const auto some =
          std::span(order_).subspan(first, std::min(kInOrder.batch_size, order_.size() - first));
      const pb::Batch batch = select_records(records_, schema_, some, shuffled);
      store_.pull(network_.bind(batch, Purpose::kTest, no_watch), Unseen::kZeros);
      metrics.add(tally(batch, network_.forward(no_watch)));
    }
  }

  Schema schema_;
  Network network_;
  ParameterStore& store_;
  const pb::Batch& records_;
  std::vector<uint32_t> order_;
};

}  // namespace

std::string Importances::score_name() const {
  return unshuffled.has_auc()            ? "auc"
         : unshuffled.has_rmse()         ? "rmse"
         : is_ranked_by_loss(unshuffled) ? "loss"
                                         : "accuracy";
}

double Importances::score_of(const pb::Scores& scores) const {
  return unshuffled.has_auc()            ? scores.auc()
         : unshuffled.has_rmse()         ? scores.rmse()
         : is_ranked_by_loss(unshuffled) ? scores.loss()
                                         : scores.accuracy();
}

double Importances::fall_of(const ShuffledColumn& column) const {
  const bool is_error = unshuffled.has_rmse() || is_ranked_by_loss(unshuffled);
  return (score_of(unshuffled) - score_of(column.scores)) * (is_error ? -1 : 1) + 0.0;
}

Importances measure_importances(const pb::Job& job, ParameterStore& store, const pb::Batch& records,
                                const std::function<void()>& check) {
  ShuffleScorer scorer(job, store, records);
  Importances found{scorer.score(nullptr), {}};
  for (auto& [name, slots] : columns_of(job.input(), scorer.schema())) {
    check();
    found.columns.push_back({name, scorer.score(&slots)});
  }
  std::ranges::stable_sort(found.columns, std::greater(), [&](const ShuffledColumn& column) {
    return std::pair(found.fall_of(column), column.scores.loss());
  });
  return found;
}

}  // namespace troupe
