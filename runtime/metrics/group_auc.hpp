#pragma once

#include <cstdint>
#include <vector>

#include "messages/plan.pb.h"

namespace troupe {

/// Computes the AUC within groups, such as users, in bounded memory. The result does not depend on
/// the order in which records are added, or on how they are divided among objects that are merged.
///
/// It is exact while there are at most `capacity` records. Beyond that, it halves the share of the
/// groups that it keeps as often as it must. A group is kept whole or not at all.
class GroupAuc {
 public:
  explicit GroupAuc(size_t capacity) : capacity_(capacity) {}

  /// Adds records whose scores are probabilities, or what `save` or `take` wrote. Records of group
  /// 0 are ignored. Throws if `more` is malformed.
  void add(const pb::GroupedScores& more);
  /// Whether it has left out some groups to stay within its capacity.
  bool is_sample() const { return zero_bits_ > 0; }
  /// Sets `group_auc`, `groups` and `groups_left_out`, if any record had a group. It sorts all the
  /// records.
  void score(pb::Scores& scores) const;

  void save(pb::MetricSums& sums) const;
  /// Works like `save`, and then forgets the records. It goes on leaving out the same groups,
  /// because a merge of all that it has given must leave those out too.
  void take(pb::MetricSums& sums);

 private:
  struct Entry {
    uint64_t group = 0;
    /// The score's bits, which sort in the same order as non-negative floats do.
    uint32_t score = 0;
    bool positive = false;
    auto operator<=>(const Entry&) const = default;  // NOLINT(*-use-nullptr): a false alarm.
  };

  bool keeps(uint64_t group) const;
  void narrow_to(uint32_t zero_bits);

  size_t capacity_;
  /// A group is kept only if this many leading bits of its hash are 0.
  uint32_t zero_bits_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace troupe
