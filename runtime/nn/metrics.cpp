#include "runtime/nn/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace troupe {
namespace {

/// Multiples of 2^-20 add exactly, and so in any order, up to 2^33.
double on_grid(double value) { return std::round(value * 0x1p20) * 0x1p-20; }

}  // namespace

pb::Tally tally(const pb::Batch& batch, const Outcome& outcome) {
  pb::Tally tally;
  tally.set_batch(batch.index());
  tally.set_records(batch.records());
  tally.set_loss(outcome.loss);
  *tally.mutable_bad_rows() = batch.bad_rows();

  const size_t width = outcome.probabilities.width;
  const float* row = outcome.probabilities.values.data();
  uint32_t correct = 0;
  for (const uint32_t label : batch.labels()) {
    const auto guess =
        width == 1 ? (*row > 0.5F ? 1 : 0) : std::max_element(row, row + width) - row;
    correct += guess == label ? 1 : 0;
    if (width <= 2) {
      (label == 1 ? tally.mutable_positive_scores() : tally.mutable_negative_scores())
          ->Add(row[width - 1]);
    }
    row += width;
  }
  tally.set_correct(correct);
  const auto& labels = batch.labels();
  if (!labels.empty() && std::count(labels.begin(), labels.end(), labels[0]) == labels.size()) {
    tally.set_only_label(labels[0]);
  }
  return tally;
}

void Metrics::add(const pb::Tally& tally) {
  double predictions = 0;
  for (const bool positive : {false, true}) {
    const auto& scores = positive ? tally.positive_scores() : tally.negative_scores();
    for (const float score : scores) {
      auc_.add(score, positive);
      predictions += score;
    }
    scored_ += static_cast<uint64_t>(scores.size());
  }
  records_ += tally.records();
  correct_ += tally.correct();
  positives_ += static_cast<uint64_t>(tally.positive_scores_size());
  loss_ += on_grid(tally.loss());
  predictions_ += on_grid(predictions);
}

pb::Scores Metrics::scores() const {
  pb::Scores scores;
  scores.set_records(records_);
  if (records_ == 0) return scores;
  const auto records = static_cast<double>(records_);
  scores.set_loss(loss_ / records);
  scores.set_accuracy(static_cast<double>(correct_) / records);
  if (scored_ == 0) return scores;
  if (const auto auc = auc_.value()) scores.set_auc(*auc);
  scores.set_mean_prediction(predictions_ / records);
  scores.set_mean_label(static_cast<double>(positives_) / records);
  return scores;
}

pb::MetricSums Metrics::save() const {
  pb::MetricSums sums;
  sums.set_records(records_);
  sums.set_correct(correct_);
  sums.set_scored(scored_);
  sums.set_positives(positives_);
  sums.set_loss(loss_);
  sums.set_predictions(predictions_);
  auc_.save(sums);
  return sums;
}

void Metrics::restore(const pb::MetricSums& sums) {
  records_ = sums.records();
  correct_ = sums.correct();
  scored_ = sums.scored();
  positives_ = sums.positives();
  loss_ = sums.loss();
  predictions_ = sums.predictions();
  auc_.restore(sums);
}

std::string describe(const pb::Scores& scores) {
  std::string auc;
  if (scores.has_auc()) {
    auc = fmt::format("  auc {:.4f}", scores.auc());
  } else if (scores.has_mean_label()) {
    auc = "  auc undefined (one class only)";
  }
  return fmt::format("loss {:.4f}{}  accuracy {:.4f}", scores.loss(), auc, scores.accuracy());
}

}  // namespace troupe
