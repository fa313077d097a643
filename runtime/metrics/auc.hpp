#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>

#include "messages/state.pb.h"

namespace troupe {

/// Computes the area under the ROC curve in bounded memory. The result does not depend on the order
/// in which the scores are added.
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

  void save(pb::MetricSums& sums) const;
  void restore(const pb::MetricSums& sums);

 private:
  void drop_a_bit();

  size_t capacity_;
  int dropped_bits_ = 0;
  /// How many negatives and positives had each score. The key is the score's bits, which sort in
  /// the same order as non-negative floats do.
  absl::flat_hash_map<uint32_t, std::array<uint64_t, 2>> counts_;
};

}  // namespace troupe
