#pragma once

#include "messages/wire.pb.h"
#include "runtime/metrics/auc.hpp"
#include "runtime/nn/layer.hpp"

namespace troupe {

pb::Tally tally(const pb::Batch& batch, const Outcome& outcome);

/// Adds up tallies. The result does not depend on their order, so it repeats on any threads.
class Metrics {
 public:
  /// Distinct scores kept for the AUC of a test, and for the running one that training shows.
  static constexpr size_t kFine = 200'000;
  static constexpr size_t kCoarse = 3000;

  explicit Metrics(size_t auc_capacity) : auc_(auc_capacity) {}

  void add(const pb::Tally& tally);
  uint64_t records() const { return records_; }
  /// What the loss is a mean over.
  uint64_t examples() const { return examples_; }
  pb::Scores scores() const;

  pb::MetricSums save() const;
  /// Before any tally.
  void restore(const pb::MetricSums& sums);

 private:
  uint64_t records_ = 0;
  uint64_t examples_ = 0;
  uint64_t words_ = 0;
  pb::Ranks ranks_;
  bool lacks_accuracy_ = false;
  uint64_t correct_ = 0;
  uint64_t scored_ = 0;
  uint64_t positives_ = 0;
  double loss_ = 0;
  double predictions_ = 0;
  Auc auc_;
};

/// By the first that both have of MRR, AUC and accuracy, and where that ties, by the loss.
bool is_better(const pb::Scores& scores, const pb::Scores& than);

/// Such as "loss 0.4712  auc 0.7603  accuracy 0.7840".
std::string describe(const pb::Scores& scores);

}  // namespace troupe
