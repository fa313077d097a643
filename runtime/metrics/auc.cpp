#include "runtime/metrics/auc.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace troupe {

void Auc::add(float score, bool positive) {
  ++counts_[std::bit_cast<uint32_t>(score) >> dropped_bits_][positive ? 1 : 0];
  while (counts_.size() > capacity_) drop_a_bit();
}

void Auc::drop_a_bit() {
  ++dropped_bits_;
  for (const auto& [key, count] : std::exchange(counts_, {})) {
    auto& merged = counts_[key >> 1];
    merged[0] += count[0];
    merged[1] += count[1];
  }
}

void Auc::save(pb::MetricSums& sums) const {
  sums.set_dropped_bits(static_cast<uint32_t>(dropped_bits_));
  for (const auto& [key, count] : counts_) sums.add_scores(key);
  std::sort(sums.mutable_scores()->begin(), sums.mutable_scores()->end());
  for (const uint32_t key : sums.scores()) {
    sums.mutable_counts()->Add(counts_.at(key).begin(), counts_.at(key).end());
  }
}

void Auc::restore(const pb::MetricSums& sums) {
  dropped_bits_ = static_cast<int>(sums.dropped_bits());
  for (int i = 0; i < sums.scores_size(); ++i) {
    counts_[sums.scores(i)] = {sums.counts(2 * i), sums.counts(2 * i + 1)};
  }
}

std::optional<double> Auc::value() const {
  std::vector<std::pair<uint32_t, std::array<uint64_t, 2>>> rising(counts_.begin(), counts_.end());
  std::sort(rising.begin(), rising.end());
  double negatives = 0;
  double positives = 0;
  double right = 0;
  for (const auto& [key, count] : rising) {
    right += static_cast<double>(count[1]) * (negatives + static_cast<double>(count[0]) / 2);
    negatives += static_cast<double>(count[0]);
    positives += static_cast<double>(count[1]);
  }
  if (negatives == 0 || positives == 0) return std::nullopt;
  return right / (negatives * positives);
}

}  // namespace troupe
