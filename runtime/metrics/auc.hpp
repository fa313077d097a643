#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>

#include "messages/state.pb.h"

namespace troupe {

/// The area under the ROC curve, in bounded memory, whatever order the scores come in.
///
/// It is exact while there are at most `capacity` distinct scores. Past that it drops as few low
/// bits of the scores as it must, and scores that then coincide count as ties.
class Auc {
 public:
  explicit Auc(size_t capacity) : capacity_(capacity) {}

  /// `score` is a probability.
  void add(float score, bool positive);
  /// The share of (positive, negative) pairs in the right order, ties counting half. Empty if there
  /// is no such pair.
  std::optional<double> value() const;

  void save(pb::MetricSums& sums) const;
  void restore(const pb::MetricSums& sums);

 private:
  void drop_a_bit();

  size_t capacity_;
  int dropped_bits_ = 0;
  /// Negatives and positives, by the score's bits. Those sort as non-negative floats do.
  absl::flat_hash_map<uint32_t, std::array<uint64_t, 2>> counts_;
};

}  // namespace troupe
