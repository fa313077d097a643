#include "runtime/master/job/calibration.hpp"

#include <algorithm>
#include <bit>

namespace troupe {

Calibration calibration_of(const pb::MetricSums& sums) {
  constexpr uint64_t kBins = 10;
  // A key stands for a range of scores, and the middle of that range is taken.
  const uint32_t half_range = (1U << sums.dropped_bits()) / 2;
  Calibration bins;
  uint64_t seen = 0;
  uint64_t next_tenth = 0;
  for (int i = 0; i < sums.scores_size(); ++i) {
    if (seen * kBins >= next_tenth * sums.scored()) {
      bins.Add();
      next_tenth = seen * kBins / sums.scored() + 1;
    }
    const auto score = std::bit_cast<float>((sums.scores(i) << sums.dropped_bits()) + half_range);
    const uint64_t positives = sums.counts(2 * i + 1);
    const uint64_t records = sums.counts(2 * i) + positives;
    pb::CalibrationBin& bin = *bins.rbegin();
    bin.set_records(bin.records() + records);
    bin.set_positives(bin.positives() + positives);
    const double share = static_cast<double>(records) / static_cast<double>(bin.records());
    bin.set_mean_prediction(bin.mean_prediction() * (1 - share) + std::min(score, 1.0F) * share);
    seen += records;
  }
  return bins;
}

}  // namespace troupe
