#include "runtime/metrics/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/base/error.hpp"
#include "runtime/data/records/labels.hpp"

namespace troupe {
namespace {

/// Rounds to a multiple of 2^-20. Sums of such numbers are exact up to 2^33, so the order in which
/// they are added does not matter.
double on_grid(double value) { return std::round(value * 0x1p20) * 0x1p-20; }

void add_ranks(const pb::Ranks& more, pb::Ranks& sums) {
  sums.set_count(sums.count() + more.count());
  sums.set_reciprocals(sums.reciprocals() + on_grid(more.reciprocals()));
  sums.set_sum(sums.sum() + more.sum());
  sums.set_within_1(sums.within_1() + more.within_1());
  sums.set_within_3(sums.within_3() + more.within_3());
  sums.set_within_10(sums.within_10() + more.within_10());
  if (more.has_gain_within_10())
    sums.set_gain_within_10(sums.gain_within_10() + on_grid(more.gain_within_10()));
}

void score_items(const pb::Ranks& ranks, pb::Scores& scores) {
  const auto count = static_cast<double>(ranks.count());
  scores.set_recall_at_10(static_cast<double>(ranks.within_10()) / count);
  scores.set_ndcg_at_10(ranks.gain_within_10() / count);
}

/// Sets the AUC of a model with several labels to the mean of theirs, if each has one.
void average_aucs(pb::Scores& scores) {
  if (scores.heads().empty() || !std::ranges::all_of(scores.heads(), &pb::Scores::has_auc)) return;
  double sum = 0;
  for (const pb::Scores& head : scores.heads()) sum += head.auc();
  scores.set_auc(sum / scores.heads_size());
}

/// Returns each label's name with the one score that says most about it.
std::string describe_heads(const pb::Scores& scores) {
  std::vector<std::string> parts;
  for (const pb::Scores& head : scores.heads()) {
    if (head.records() == 0) continue;
    parts.push_back(quote(head.label()) + (head.has_auc() ? fmt::format(" auc {:.4f}", head.auc())
                                           : head.has_rmse()
                                               ? fmt::format(" rmse {:.5g}", head.rmse())
                                               : fmt::format(" loss {:.4f}", head.loss())));
  }
  return parts.empty() ? "" : fmt::format("  ({})", fmt::join(parts, ", "));
}

void add_to_group(uint64_t group, float score, bool positive, pb::Tally& tally) {
  if (group == 0) return;
  pb::GroupedScores& grouped = *tally.mutable_grouped();
  grouped.add_groups(group);
  grouped.add_scores(score);
  grouped.add_positives(positive);
}

void score_ranks(const pb::Ranks& ranks, pb::Scores& scores) {
  const auto mean = [&](auto sum) {
    return static_cast<double>(sum) / static_cast<double>(ranks.count());
  };
  scores.set_mrr(mean(ranks.reciprocals()));
  scores.set_mean_rank(mean(ranks.sum()));
  scores.set_hits_at_1(mean(ranks.within_1()));
  scores.set_hits_at_3(mean(ranks.within_3()));
  scores.set_hits_at_10(mean(ranks.within_10()));
}

void add_targets(const pb::TargetSums& more, pb::TargetSums& sums) {
  sums.set_count(sums.count() + more.count());
  sums.set_absolute_errors(sums.absolute_errors() + on_grid(more.absolute_errors()));
  sums.set_targets(sums.targets() + on_grid(more.targets()));
  sums.set_squared_targets(sums.squared_targets() + on_grid(more.squared_targets()));
  sums.set_absolute_targets(sums.absolute_targets() + on_grid(more.absolute_targets()));
  if (more.has_spread()) sums.set_spread(more.spread());
}

/// Turns a loss in standardised units into the scores of a regression. The constant prediction is
/// the training data's mean if the labels were standardised, and otherwise these records' own.
void score_regression(const pb::TargetSums& sums, pb::Scores& scores) {
  const auto count = static_cast<double>(sums.count());
  const auto set_errors = [&](double squared, pb::Scores& of) {
    of.set_loss(squared * sums.spread() * sums.spread());
    of.set_rmse(std::sqrt(squared) * sums.spread());
  };
  set_errors(scores.loss(), scores);
  scores.set_mae(sums.absolute_errors() / count * sums.spread());
  const double own_mean = sums.has_spread() ? 0 : sums.targets() / count;
  set_errors(std::max(sums.squared_targets() / count - own_mean * own_mean, 0.0),
             *scores.mutable_constant());
  if (sums.has_spread())
    scores.mutable_constant()->set_mae(sums.absolute_targets() / count * sums.spread());
}

/// Scores the best constant prediction for records whose classes have these `counts`, which is each
/// class's share of them.
void score_constant(const std::vector<uint64_t>& counts, pb::Scores& scores) {
  const auto known =
      static_cast<double>(std::accumulate(counts.begin(), counts.end(), uint64_t{0}));
  double entropy = 0;
  for (const uint64_t count : counts) {
    const double share = static_cast<double>(count) / known;
    if (count > 0) entropy -= share * std::log(share);
  }
  pb::Scores& constant = *scores.mutable_constant();
  constant.set_loss(entropy);
  constant.set_accuracy(static_cast<double>(std::ranges::max(counts)) /
                        static_cast<double>(scores.records()));
  if (scores.has_auc()) constant.set_auc(0.5);
}

}  // namespace

pb::Tally tally(const pb::Batch& batch, const Outcome& outcome) {
  pb::Tally tally = outcome.counts;
  tally.set_batch(batch.index());
  tally.set_records(batch.records());
  tally.set_loss(outcome.loss);
  *tally.mutable_bad_rows() = batch.bad_rows();
  if (batch.labels().empty()) return tally;

  const size_t width = outcome.predictions.width;
  const float* row = outcome.predictions.values.data();
  uint32_t correct = 0;
  const auto& more = batch.more_labels();
  int next = 0;
  for (uint32_t record = 0; const uint32_t label : batch.labels()) {
    const auto guess =
        width == 1 ? (*row > 0.5F ? 1 : 0) : std::max_element(row, row + width) - row;
    correct += guess == label ? 1 : 0;
    for (; next < more.size() && more[next] == record; next += 2)
      correct += guess == more[next + 1] ? 1 : 0;
    ++record;
    if (label == kUnseenLabel) {
      tally.set_unseen_labels(tally.unseen_labels() + 1);
      tally.set_examples(batch.records() - tally.unseen_labels());
    } else if (width > 2) {
      tally.add_classes(label);
    } else {
      (label == 1 ? tally.mutable_positive_scores() : tally.mutable_negative_scores())
          ->Add(row[width - 1]);
      if (!batch.groups().empty())
        add_to_group(batch.groups().data()[record - 1], row[width - 1], label == 1, tally);
    }
    row += width;
  }
  tally.set_correct(correct);
  const auto& labels = batch.labels();
  if (std::count(labels.begin(), labels.end(), labels[0]) == labels.size()) {
    tally.set_only_label(labels[0]);
  }
  return tally;
}

template <class Heads>
void Metrics::match_heads(const Heads& heads) {
  if (heads.empty() || std::ssize(heads_) == heads.size()) return;
  if (!heads_.empty()) throw Error("the scores are damaged: they differ in their number of labels");
  const auto count = static_cast<size_t>(heads.size());
  heads_.reserve(count);
  for (const auto& head : heads)
    heads_.emplace_back(auc_capacity_, grouped_records_ / count).label_ = head.label();
}

void Metrics::add(const pb::Tally& tally) {
  match_heads(tally.heads());
  for (size_t i = 0; const pb::Tally& head : tally.heads()) heads_[i++].add(head);
  if (tally.has_grouped()) group_auc_.add(tally.grouped());
  if (tally.has_item_ranks()) add_ranks(tally.item_ranks(), item_ranks_);
  if (tally.has_popular_ranks()) add_ranks(tally.popular_ranks(), popular_ranks_);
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
  examples_ += tally.has_examples() ? tally.examples() : tally.records();
  words_ += tally.words();
  if (tally.has_ranks()) add_ranks(tally.ranks(), ranks_);
  if (tally.has_targets()) add_targets(tally.targets(), targets_);
  for (const uint32_t label : tally.classes()) {
    if (label >= class_counts_.size() && label < kMaxClasses) class_counts_.resize(label + 1);
    if (label < class_counts_.size()) ++class_counts_[label];
  }
  unseen_labels_ += tally.unseen_labels();
  lacks_accuracy_ = lacks_accuracy_ || (tally.records() > 0 && !tally.has_correct());
  correct_ += tally.correct();
  positives_ += static_cast<uint64_t>(tally.positive_scores_size());
  loss_ += on_grid(tally.loss());
  predictions_ += on_grid(predictions);
}

pb::Scores Metrics::scores() const {
  pb::Scores scores;
  scores.set_records(records_);
  if (records_ == 0) return scores;
  for (const Metrics& head : heads_) (*scores.add_heads() = head.scores()).set_label(head.label_);
  average_aucs(scores);
  if (item_ranks_.count() > 0) score_items(item_ranks_, scores);
  if (popular_ranks_.count() > 0) score_items(popular_ranks_, *scores.mutable_popularity());
  const auto records = static_cast<double>(records_);
  scores.set_loss(loss_ / static_cast<double>(std::max<uint64_t>(examples_, 1)));
  if (words_ > 0) scores.set_words(words_);
  if (ranks_.count() > 0) score_ranks(ranks_, scores);
  if (!lacks_accuracy_) scores.set_accuracy(static_cast<double>(correct_) / records);
  if (unseen_labels_ > 0) scores.set_unseen_labels(unseen_labels_);
  if (targets_.count() > 0) score_regression(targets_, scores);
  if (!class_counts_.empty()) score_constant(class_counts_, scores);
  if (scored_ == 0) return scores;
  if (const auto auc = auc_.value()) scores.set_auc(*auc);
  scores.set_mean_prediction(predictions_ / static_cast<double>(scored_));
  scores.set_mean_label(static_cast<double>(positives_) / static_cast<double>(scored_));
  score_constant({scored_ - positives_, positives_}, scores);
  return scores;
}

pb::Scores Metrics::final_scores() const {
  pb::Scores all = scores();
  add_group_scores(all);
  return all;
}

void Metrics::add_group_scores(pb::Scores& scores) const {
  group_auc_.score(scores);
  for (size_t i = 0; pb::Scores & head : *scores.mutable_heads())
    heads_[i++].add_group_scores(head);
}

bool Metrics::samples_groups() const {
  return group_auc_.is_sample() || std::ranges::any_of(heads_, &Metrics::samples_groups);
}

pb::MetricSums Metrics::sums_without_auc() const {
  pb::MetricSums sums;
  if (!label_.empty()) sums.set_label(label_);
  if (item_ranks_.count() > 0) *sums.mutable_item_ranks() = item_ranks_;
  if (popular_ranks_.count() > 0) *sums.mutable_popular_ranks() = popular_ranks_;
  sums.set_records(records_);
  sums.set_examples(examples_);
  sums.set_words(words_);
  *sums.mutable_ranks() = ranks_;
  sums.set_lacks_accuracy(lacks_accuracy_);
  sums.set_correct(correct_);
  sums.set_scored(scored_);
  sums.set_positives(positives_);
  sums.set_loss(loss_);
  sums.set_predictions(predictions_);
  sums.mutable_class_counts()->Assign(class_counts_.begin(), class_counts_.end());
  sums.set_unseen_labels(unseen_labels_);
  *sums.mutable_targets() = targets_;
  return sums;
}

pb::MetricSums Metrics::save() const {
  pb::MetricSums sums = sums_without_auc();
  auc_.save(sums);
  group_auc_.save(sums);
  for (const Metrics& head : heads_) *sums.add_heads() = head.save();
  return sums;
}

pb::MetricSums Metrics::take() {
  pb::MetricSums sums = sums_without_auc();
  auc_.take(sums);
  group_auc_.take(sums);
  for (Metrics& head : heads_) *sums.add_heads() = head.take();
  Metrics empty(auc_capacity_, grouped_records_);
  empty.auc_ = std::move(auc_);
  empty.group_auc_ = std::move(group_auc_);
  empty.heads_ = std::move(heads_);
  empty.label_ = std::move(label_);
  *this = std::move(empty);
  return sums;
}

void Metrics::merge(const pb::MetricSums& sums) {
  auc_.merge(sums);
  group_auc_.add(sums.grouped());
  match_heads(sums.heads());
  for (size_t i = 0; const pb::MetricSums& head : sums.heads()) heads_[i++].merge(head);
  add_ranks(sums.item_ranks(), item_ranks_);
  add_ranks(sums.popular_ranks(), popular_ranks_);
  records_ += sums.records();
  examples_ += sums.has_examples() ? sums.examples() : sums.records();
  words_ += sums.words();
  add_ranks(sums.ranks(), ranks_);
  lacks_accuracy_ = lacks_accuracy_ || sums.lacks_accuracy();
  correct_ += sums.correct();
  scored_ += sums.scored();
  positives_ += sums.positives();
  loss_ += sums.loss();
  predictions_ += sums.predictions();
  class_counts_.resize(
      std::max(class_counts_.size(), static_cast<size_t>(sums.class_counts_size())));
  for (size_t label = 0; const uint64_t count : sums.class_counts())
    class_counts_[label++] += count;
  unseen_labels_ += sums.unseen_labels();
  add_targets(sums.targets(), targets_);
}

bool is_better(const pb::Scores& scores, const pb::Scores& than) {
  const auto merit = [](const pb::Scores& of) {
    return std::pair(of.has_ndcg_at_10() ? of.ndcg_at_10()
                     : of.has_mrr()      ? of.mrr()
                     : of.has_auc()      ? of.auc()
                                         : of.accuracy(),
                     -of.loss());
  };
  return merit(scores) > merit(than);
}

std::string describe(const pb::Scores& scores) {
  if (scores.has_rmse()) {
    return fmt::format("loss {:.5g}  rmse {:.5g}{}", scores.loss(), scores.rmse(),
                       scores.has_mae() ? fmt::format("  mae {:.5g}", scores.mae()) : "");
  }
  std::string text = fmt::format("loss {:.4f}", scores.loss());
  if (scores.has_ndcg_at_10()) {
    return fmt::format("{}recall@10 {:.4f}  ndcg@10 {:.4f}", scores.has_loss() ? text + "  " : "",
                       scores.recall_at_10(), scores.ndcg_at_10());
  }
  if (scores.has_auc()) {
    text += fmt::format("  auc {:.4f}", scores.auc());
  } else if (scores.has_mean_label()) {
    text += "  auc undefined (one class only)";
  }
  if (scores.has_accuracy()) text += fmt::format("  accuracy {:.4f}", scores.accuracy());
  if (!scores.has_mrr()) return text + describe_heads(scores);
  return fmt::format("{}  mrr {:.4f}  hits@1 {:.4f}  hits@3 {:.4f}  hits@10 {:.4f}", text,
                     scores.mrr(), scores.hits_at_1(), scores.hits_at_3(), scores.hits_at_10());
}

std::string describe_groups(const pb::Scores& scores) {
  return fmt::format(
      "group auc {}  groups {}  left out for having one class {}",
      scores.has_group_auc() ? fmt::format("{:.4f}", scores.group_auc()) : "undefined",
      fmt::group_digits(scores.groups()), fmt::group_digits(scores.groups_left_out()));
}

std::optional<double> normalised_entropy(const pb::Scores& scores) {
  if (!scores.has_mean_label() || scores.constant().loss() <= 0) return std::nullopt;
  return scores.loss() / scores.constant().loss();
}

std::optional<double> calibration_ratio(const pb::Scores& scores) {
  if (scores.mean_label() <= 0) return std::nullopt;
  return scores.mean_prediction() / scores.mean_label();
}

}  // namespace troupe
