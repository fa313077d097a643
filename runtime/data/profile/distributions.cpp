#include "runtime/data/profile/distributions.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace troupe {
namespace {

constexpr size_t kMaxKnots = 257;
/// A range needs about this many rows for a model to learn its weights.
constexpr size_t kRowsForRange = 100;
constexpr size_t kMaxRanges = 64;
/// A column with no more values than this, such as an hour, gets a range for each.
constexpr size_t kFewValues = 32;

/// Values of ids are moderate if the largest of them lies between these two.
constexpr float kLargestModerate = 8;
constexpr float kSmallestModerate = 0.005F;
/// The values of an id that is in most rows must also lie at least this far apart.
constexpr float kNarrowestModerate = 0.25F;
/// An id gets a distribution of its own if it is among the commonest, and occurs this often.
constexpr size_t kMaxScaledIds = 4096;
constexpr size_t kValuesForScale = 5;

/// Sets the centre and the spread to the mean and the standard deviation of sorted numbers, with
/// the `trimmed` lowest and highest ones pulled in, so that a few outliers cannot decide them.
void set_moments(const std::vector<double>& sorted, size_t trimmed, pb::Distribution& learned) {
  const double lowest = sorted[trimmed];
  const double highest = sorted[sorted.size() - 1 - trimmed];
  const auto count = static_cast<double>(sorted.size());
  double sum = 0;
  for (const double number : sorted) sum += std::clamp(number, lowest, highest) - lowest;
  const double mean = lowest + sum / count;
  double squares = 0;
  for (const double number : sorted)
    squares += std::pow(std::clamp(number, lowest, highest) - mean, 2);
  learned.set_centre(mean);
  learned.set_spread(std::sqrt(squares / count));
}

/// Returns up to kMaxKnots of the sorted values, with about equally many values between them. A
/// value that is very common counts only as one part, which leaves more knots for the others.
std::vector<float> knots_of(const std::vector<float>& sorted) {
  std::vector<float> distinct;
  std::vector<double> counts;
  for (const float value : sorted) {
    if (distinct.empty() || value != distinct.back()) {
      distinct.push_back(value);
      counts.push_back(0);
    }
    ++counts.back();
  }
  if (distinct.size() <= kMaxKnots) return distinct;
  auto total = static_cast<double>(sorted.size());
  double part = 0;
  for (int round = 0; round < 8; ++round) {
    part = total / (kMaxKnots - 1);
    total = 0;
    for (const double count : counts) total += std::min(count, part);
  }
  std::vector<float> knots{distinct.front()};
  double passed = 0;
  for (size_t i = 1; i + 1 < distinct.size() && knots.size() + 1 < kMaxKnots; ++i) {
    passed += std::min(counts[i], part);
    if (passed >= part * static_cast<double>(knots.size())) knots.push_back(distinct[i]);
  }
  knots.push_back(distinct.back());
  return knots;
}

struct ValueRange {
  size_t count = 0;
  float lowest = INFINITY;
  float highest = -INFINITY;

  float largest() const { return std::max(-lowest, highest); }
  bool is_moderate(size_t rows) const {
    const bool is_narrow = 2 * count > rows && count >= kRowsForRange && lowest < highest &&
                           highest - lowest < kNarrowestModerate;
    return largest() <= kLargestModerate &&
           (largest() >= kSmallestModerate || count < kValuesForScale) && !is_narrow;
  }
};

/// Returns the typical size of some values if it is not moderate, and otherwise 1.
float divisor_for(std::vector<float> sizes) {
  if (sizes.empty()) return 1;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle > kLargestModerate || *middle < kSmallestModerate ? *middle : 1;
}

}  // namespace

pb::Distribution distribution_of(std::vector<double> numbers) {
  std::erase_if(numbers, [](double number) { return std::isnan(number); });
  pb::Distribution learned;
  if (numbers.empty()) return learned;
  std::ranges::sort(numbers);
  set_moments(numbers, numbers.size() / 100, learned);
  if (!std::isnormal(learned.spread())) set_moments(numbers, 0, learned);
  // A number that never varied may do so later, and its own size is then the best guide.
  if (!std::isnormal(learned.spread()))
    learned.set_spread(std::max(std::abs(learned.centre()), 1.0));

  const NumberScale scale(learned);
  std::vector<float> standard(numbers.size());
  std::ranges::transform(numbers, standard.begin(),
                         [&](double number) { return scale.standardise(number); });
  const std::vector<float> knots = knots_of(standard);
  learned.mutable_knots()->Assign(knots.begin(), knots.end());
  const bool has_few =
      knots.size() <= kFewValues && numbers.size() >= knots.size() * kRowsForRange / 4;
  const size_t ranges =
      has_few ? knots.size() : std::clamp<size_t>(numbers.size() / kRowsForRange, 2, kMaxRanges);
  learned.set_ranges(static_cast<uint32_t>(std::min(ranges, knots.size())));
  return learned;
}

void learn_numbers(const ParsedSample& sample, pb::Input& input) {
  constexpr ptrdiff_t kEnoughNumbers = 32768;
  for (size_t slot = 0; const std::vector<double>& numbers : sample.numbers) {
    pb::Distribution& learned = *input.add_numbers() = distribution_of(
        {numbers.begin(), numbers.begin() + std::min(std::ssize(numbers), kEnoughNumbers)});
    learned.set_slot(sample.schema.float_slots[slot++].name);
  }
}

void learn_values(const ParsedSample& sample, pb::Input& input) {
  if (std::ranges::all_of(sample.values, [](const auto& entry) { return entry.second == 1; }))
    return;
  absl::flat_hash_map<uint64_t, ValueRange> ranges;
  for (const auto& [id, value] : sample.values) {
    if (value == 0) continue;
    ValueRange& range = ranges[id];
    range = {range.count + 1, std::min(range.lowest, value), std::max(range.highest, value)};
  }
  const size_t rows = std::min(sample.labels.size(), ParsedSample::kRowsWithIds);
  std::vector<std::pair<size_t, uint64_t>> commonest;
  for (const auto& [id, range] : ranges) {
    if (!range.is_moderate(rows)) commonest.emplace_back(range.count, id);
  }
  const bool is_moderate = commonest.empty();
  std::erase_if(commonest, [](const auto& entry) { return entry.first < kValuesForScale; });
  std::ranges::sort(commonest, std::greater());
  commonest.resize(std::min(commonest.size(), kMaxScaledIds));

  absl::flat_hash_map<uint64_t, std::vector<double>> scaled;
  for (const auto& [count, id] : commonest) scaled[id].reserve(count);
  std::vector<float> other_sizes;
  for (const auto& [id, value] : sample.values) {
    if (value == 0) continue;
    if (const auto own = scaled.find(id); own != scaled.end()) {
      own->second.push_back(value);
    } else if (value != 1) {
      other_sizes.push_back(std::abs(value));
    }
  }
  const float divisor = divisor_for(std::move(other_sizes));
  if (is_moderate && divisor == 1) return;
  input.set_value_divisor(divisor);
  for (const auto& [count, id] : commonest)
    (*input.add_values() = distribution_of(std::move(scaled[id]))).set_id(id);
}

}  // namespace troupe
