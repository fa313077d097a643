#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "messages/plan.pb.h"

namespace troupe {

/// Computes the area under the ROC curve in bounded memory. The result does not depend on the order
/// in which the scores are added, or on how they are divided among objects that are then merged.
///
/// It is exact while there are at most `capacity` distinct scores. Beyond that, it drops as few low
/// bits of the scores as it must, and scores that then coincide count as ties.
class Auc {
 public:
  explicit Auc(size_t capacity) : capacity_(capacity) {}

  /// Adds one record. Its `score` must be a probability.
  void add(float score, bool positive);
  /// Returns the fraction of (positive, negative) pairs that are in the right order, with a tie
  /// counting half. Returns nullopt if there is no such pair.
  std::optional<double> value() const;

  /// Writes the histogram, which has at most `capacity` scores.
  void save(pb::MetricSums& sums) const;
  /// Works like `save`, and then forgets the records. It goes on dropping as many bits, because a
  /// merge of all that it has given must drop those too.
  void take(pb::MetricSums& sums);
  /// Adds a histogram from `save` or `take`, in time that is linear in the capacity. Throws if the
  /// histogram is malformed.
  void merge(const pb::MetricSums& sums);

 private:
  /// How many negatives and positives had one score. The key is the score's bits, which sort in the
  /// same order as non-negative floats do, without those that are dropped.
  struct Bin {
    uint32_t key = 0;
    std::array<uint64_t, 2> counts = {};
  };

  bool has_unsorted() const { return !unsorted_[0].empty() || !unsorted_[1].empty(); }
  Auc sorted() const;
  void sort_in();
  /// Adds bins that are in order, and drops bits until all fit.
  void add_bins(const std::vector<Bin>& more);
  /// Drops `bits` more bits, and joins the bins that have the same key.
  void coarsen(uint32_t bits);

  size_t capacity_;
  uint32_t dropped_bits_ = 0;
  /// The bins, in the order of their keys.
  std::vector<Bin> bins_;
  /// The bits of the negatives' and the positives' scores that are not in the bins yet.
  std::array<std::vector<uint32_t>, 2> unsorted_;
};

}  // namespace troupe
