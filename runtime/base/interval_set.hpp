#pragma once

#include <cstdint>
#include <map>
#include <span>

namespace troupe {

/// A set of numbers, stored as intervals. It stays small as long as the numbers arrive nearly in
/// order.
class IntervalSet {
 public:
  IntervalSet() = default;
  /// Rebuilds a set from the pairs that `append_pairs` wrote.
  explicit IntervalSet(std::span<const uint32_t> pairs);
  /// Adds each interval's begin and end to a Protobuf list.
  template <class List>
  void append_pairs(List& pairs) const {
    for (const auto& [begin, end] : intervals_) {
      pairs.Add(static_cast<uint32_t>(begin));
      pairs.Add(static_cast<uint32_t>(end));
    }
  }

  /// Returns false if `value` was already there.
  [[nodiscard]] bool insert(uint32_t value);
  bool contains(uint32_t value) const;
  /// Returns whether the set is exactly {0, ..., count - 1}.
  bool is_first(uint32_t count) const;
  uint32_t first_missing() const;
  /// Maps each interval's begin to its end, which is exclusive. No two intervals touch.
  const std::map<uint64_t, uint64_t>& intervals() const { return intervals_; }

 private:
  std::map<uint64_t, uint64_t> intervals_;
};

}  // namespace troupe
