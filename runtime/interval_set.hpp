#pragma once

#include <cstdint>
#include <map>

namespace troupe {

/// A set of numbers that stays small while they arrive nearly in order.
class IntervalSet {
 public:
  /// Returns false if `value` was already there.
  [[nodiscard]] bool insert(uint32_t value);
  bool contains(uint32_t value) const;
  /// Whether it is exactly {0, ..., count - 1}.
  bool is_first(uint32_t count) const;
  /// From begin to end. No two touch.
  const std::map<uint64_t, uint64_t>& intervals() const { return intervals_; }

 private:
  std::map<uint64_t, uint64_t> intervals_;
};

}  // namespace troupe
