#include "runtime/metrics/group_auc.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/base/random.hpp"

namespace troupe {

bool GroupAuc::keeps(uint64_t group) const {
  return group != 0 && static_cast<uint32_t>(std::countl_zero(mix(group))) >= zero_bits_;
}

void GroupAuc::narrow_to(uint32_t zero_bits) {
  zero_bits_ = zero_bits;
  std::erase_if(entries_, [&](const Entry& entry) { return !keeps(entry.group); });
}

void GroupAuc::add(const pb::GroupedScores& more) {
  if (more.scores_size() != more.groups_size() || more.positives_size() != more.groups_size())
    throw Error("the list of the groups' scores is damaged");
  if (more.zero_bits() > zero_bits_) narrow_to(more.zero_bits());
  for (int i = 0; i < more.groups_size(); ++i) {
    if (!keeps(more.groups(i))) continue;
    entries_.push_back(
        {more.groups(i), std::bit_cast<uint32_t>(more.scores(i)), more.positives(i)});
    while (entries_.size() > capacity_) narrow_to(zero_bits_ + 1);
  }
}

void GroupAuc::score(pb::Scores& scores) const {
  if (entries_.empty() && !is_sample()) return;
  std::vector<Entry> sorted = entries_;
  std::ranges::sort(sorted);
  uint64_t groups = 0;
  uint64_t left_out = 0;
  double records = 0;
  double weighted = 0;
  for (auto at = sorted.begin(); at != sorted.end();) {
    double negatives = 0;
    double positives = 0;
    double right = 0;
    for (const uint64_t group = at->group; at != sorted.end() && at->group == group;) {
      std::array<double, 2> tied{};
      for (const uint32_t score = at->score;
           at != sorted.end() && at->group == group && at->score == score; ++at) {
        ++tied[at->positive ? 1 : 0];
      }
      right += tied[1] * (negatives + tied[0] / 2);
      negatives += tied[0];
      positives += tied[1];
    }
    if (negatives == 0 || positives == 0) {
      ++left_out;
      continue;
    }
    ++groups;
    records += negatives + positives;
    weighted += (negatives + positives) * right / (negatives * positives);
  }
  scores.set_groups(groups);
  scores.set_groups_left_out(left_out);
  if (groups > 0) scores.set_group_auc(weighted / records);
}

void GroupAuc::save(pb::MetricSums& sums) const {
  if (entries_.empty() && !is_sample()) return;
  pb::GroupedScores& saved = *sums.mutable_grouped();
  saved.set_zero_bits(zero_bits_);
  for (const Entry& entry : entries_) {
    saved.add_groups(entry.group);
    saved.add_scores(std::bit_cast<float>(entry.score));
    saved.add_positives(entry.positive);
  }
}

void GroupAuc::take(pb::MetricSums& sums) {
  save(sums);
  entries_.clear();
}

}  // namespace troupe
