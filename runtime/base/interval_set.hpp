#pragma once

#include <cstdint>
#include <map>
#include <span>

namespace troupe {

/// A set of numbers that stays small while they arrive nearly in order.
class IntervalSet {
 public:
  IntervalSet() = default;
  /// From what `append_pairs` gave.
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
  /// Whether it is exactly {0, ..., count - 1}.
  bool is_first(uint32_t count) const;
  uint32_t first_missing() const;
  /// From begin to end. No two touch.
  const std::map<uint64_t, uint64_t>& intervals() const { return intervals_; }

 private:
  std::map<uint64_t, uint64_t> intervals_;
};

}  // namespace troupe
