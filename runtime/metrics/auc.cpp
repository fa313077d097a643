#include "runtime/metrics/auc.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

constexpr uint32_t kScoreBits = 32;
/// At least this many scores are sorted at a time, so that going through the bins costs little.
constexpr size_t kScoresToSort = 16384;

/// Sorts keys that have at most `bits` bits. Every record's score is sorted, and std::sort would
/// take ten times as long.
void radix_sort(std::vector<uint32_t>& keys, uint32_t bits) {
  constexpr uint32_t kDigitBits = 11;
  constexpr uint32_t kDigits = 1U << kDigitBits;
  std::vector<uint32_t> sorted(keys.size());
  for (uint32_t shift = 0; shift < bits; shift += kDigitBits) {
    std::array<uint32_t, kDigits> places{};
    for (const uint32_t key : keys) ++places[(key >> shift) % kDigits];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const uint32_t key : keys) sorted[places[(key >> shift) % kDigits]++] = key;
    keys.swap(sorted);
  }
}

}  // namespace

void Auc::add(float score, bool positive) {
  std::vector<uint32_t>& scores = unsorted_[positive ? 1 : 0];
  scores.push_back(std::bit_cast<uint32_t>(score));
  if (scores.size() >= std::max(capacity_, kScoresToSort)) sort_in();
}

void Auc::sort_in() {
  for (size_t label = 0; label < unsorted_.size(); ++label) {
    std::vector<uint32_t>& keys = unsorted_[label];
    if (keys.empty()) continue;
    for (uint32_t& key : keys) key >>= dropped_bits_;
    radix_sort(keys, kScoreBits - dropped_bits_);
    std::vector<Bin> more;
    for (const uint32_t key : keys) {
      if (more.empty() || more.back().key != key) more.push_back({key});
      ++more.back().counts[label];
    }
    keys.clear();
    add_bins(more);
  }
}

Auc Auc::sorted() const {
  Auc copy = *this;
  copy.sort_in();
  return copy;
}

void Auc::add_bins(const std::vector<Bin>& more) {
  const auto middle = bins_.insert(bins_.end(), more.begin(), more.end());
  std::ranges::inplace_merge(bins_, middle, {}, &Bin::key);
  coarsen(0);
  while (bins_.size() > capacity_) coarsen(1);
}

void Auc::coarsen(uint32_t bits) {
  dropped_bits_ += bits;
  size_t kept = 0;
  for (Bin bin : bins_) {
    bin.key >>= bits;
    if (kept == 0 || bins_[kept - 1].key != bin.key) {
      bins_[kept++] = bin;
    } else {
      bins_[kept - 1].counts[0] += bin.counts[0];
      bins_[kept - 1].counts[1] += bin.counts[1];
    }
  }
  bins_.resize(kept);
}

void Auc::save(pb::MetricSums& sums) const {
  if (has_unsorted()) return sorted().save(sums);
  sums.set_dropped_bits(dropped_bits_);
  for (const Bin& bin : bins_) {
    sums.add_scores(bin.key);
    for (const uint64_t count : bin.counts) sums.add_counts(count);
  }
}

void Auc::take(pb::MetricSums& sums) {
  sort_in();
  save(sums);
  bins_.clear();
}

void Auc::merge(const pb::MetricSums& sums) {
  if (sums.dropped_bits() >= kScoreBits || sums.counts_size() != 2 * sums.scores_size() ||
      !std::ranges::is_sorted(sums.scores())) {
    throw Error("the histogram of the scores is damaged");
  }
  if (sums.dropped_bits() > dropped_bits_) coarsen(sums.dropped_bits() - dropped_bits_);
  const uint32_t shift = dropped_bits_ - sums.dropped_bits();
  std::vector<Bin> more;
  more.reserve(static_cast<size_t>(sums.scores_size()));
  for (int i = 0; i < sums.scores_size(); ++i)
    more.push_back({sums.scores(i) >> shift, {sums.counts(2 * i), sums.counts(2 * i + 1)}});
  add_bins(more);
}

std::optional<double> Auc::value() const {
  if (has_unsorted()) return sorted().value();
  double negatives = 0;
  double positives = 0;
  double right = 0;
  for (const auto& [key, count] : bins_) {
    right += static_cast<double>(count[1]) * (negatives + static_cast<double>(count[0]) / 2);
    negatives += static_cast<double>(count[0]);
    positives += static_cast<double>(count[1]);
  }
  if (negatives == 0 || positives == 0) return std::nullopt;
  return right / (negatives * positives);
}

}  // namespace troupe
