#pragma once

// This folder measures how well a model does: its loss, accuracy, AUC and ranks, and the values
// that --fetch prints. A trainer sums up each batch in a tally, and Metrics adds the tallies up.
//
// The scores never depend on the order in which tallies arrive, or on which feeders added them up
// before the master merged their sums.

#include "messages/wire.pb.h"
#include "runtime/metrics/auc.hpp"
#include "runtime/metrics/group_auc.hpp"
#include "runtime/nn/layer.hpp"

namespace troupe {

/// Returns what one batch adds to the metrics, given the outcome of its forward pass.
pb::Tally tally(const pb::Batch& batch, const Outcome& outcome);

/// Adds up tallies. The result does not depend on their order, so it is the same for any number of
/// threads.
class Metrics {
 public:
  /// How many distinct scores the AUC keeps: kFine for a test, and kCoarse for the running AUC that
  /// is shown during training.
  static constexpr size_t kFine = 200'000;
  static constexpr size_t kCoarse = 3000;
  /// How many records the AUC within groups keeps. Several labels share them, so that the sums
  /// always fit in a message.
  static constexpr size_t kGroupedRecords = size_t{1} << 21;

  explicit Metrics(size_t auc_capacity, size_t grouped_records = kGroupedRecords)
      : auc_capacity_(auc_capacity),
        grouped_records_(grouped_records),
        auc_(auc_capacity),
        group_auc_(grouped_records) {}
  /// Makes the metrics of a stage. Its feeders and its master must agree on the AUC's capacity.
  static Metrics of(const pb::Stage& stage) {
    return Metrics(stage.kind() == pb::Stage::EVALUATE ? kFine : kCoarse);
  }

  void add(const pb::Tally& tally);
  uint64_t records() const { return records_; }
  /// Returns how many examples the loss is averaged over. They are the records, unless the loss
  /// counts something else, such as pairs of words.
  uint64_t examples() const { return examples_; }
  /// Returns the scores so far, without the AUC within groups, which is slow to compute.
  pb::Scores scores() const;
  /// Returns all the scores. Call it once, when the last tally is in.
  pb::Scores final_scores() const;
  /// Whether there were too many records for the AUC within groups to use every group.
  bool samples_groups() const;

  pb::MetricSums save() const;
  /// Works like `save`, and then starts again from nothing. Merging all that it has returned gives
  /// the scores of all the tallies.
  pb::MetricSums take();
  /// Adds sums that `save` or `take` returned.
  void merge(const pb::MetricSums& sums);

 private:
  pb::MetricSums sums_without_auc() const;
  void add_group_scores(pb::Scores& scores) const;
  /// Makes sure that there is a head for each of `heads`, which are tallies or sums.
  template <class Heads>
  void match_heads(const Heads& heads);

  size_t auc_capacity_;
  size_t grouped_records_;
  uint64_t records_ = 0;
  uint64_t examples_ = 0;
  uint64_t words_ = 0;
  pb::Ranks ranks_;
  pb::Ranks item_ranks_;
  pb::Ranks popular_ranks_;
  bool lacks_accuracy_ = false;
  uint64_t correct_ = 0;
  uint64_t scored_ = 0;
  uint64_t positives_ = 0;
  double loss_ = 0;
  double predictions_ = 0;
  std::vector<uint64_t> class_counts_;
  uint64_t unseen_labels_ = 0;
  pb::TargetSums targets_;
  Auc auc_;
  GroupAuc group_auc_;
  /// With several labels, the metrics of each. Those have its name in `label_`.
  std::vector<Metrics> heads_;
  std::string label_;
};

/// Whether `scores` is better than `than`. It compares the first that they have of the NDCG, the
/// MRR, the AUC and the accuracy. In a tie, the lower loss wins.
bool is_better(const pb::Scores& scores, const pb::Scores& than);

/// Formats scores for people, such as "loss 0.4712  auc 0.7603  accuracy 0.7840".
std::string describe(const pb::Scores& scores);
/// Formats the AUC within groups, which `scores` must have been measured for.
std::string describe_groups(const pb::Scores& scores);

/// Returns the loss divided by that of the best constant prediction, or nullopt unless the records
/// had both of two classes.
std::optional<double> normalised_entropy(const pb::Scores& scores);
/// Returns the mean prediction divided by the mean label, or nullopt if no record was labelled yes.
std::optional<double> calibration_ratio(const pb::Scores& scores);

}  // namespace troupe
