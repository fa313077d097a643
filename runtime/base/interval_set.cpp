#include "runtime/base/interval_set.hpp"

namespace troupe {

IntervalSet::IntervalSet(std::span<const uint32_t> pairs) {
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) intervals_[pairs[i]] = pairs[i + 1];
}

bool IntervalSet::insert(uint32_t value) {
  const auto after = intervals_.upper_bound(value);
  auto home = after == intervals_.begin() ? intervals_.end() : std::prev(after);
  if (home != intervals_.end() && home->second > value) return false;
  if (home == intervals_.end() || home->second < value) {
    home = intervals_.emplace_hint(after, value, value);
  }
  ++home->second;
  if (after != intervals_.end() && after->first == home->second) {
    home->second = after->second;
    intervals_.erase(after);
  }
  return true;
}

bool IntervalSet::contains(uint32_t value) const {
  const auto after = intervals_.upper_bound(value);
  return after != intervals_.begin() && std::prev(after)->second > value;
}

uint32_t IntervalSet::first_missing() const {
  return contains(0) ? static_cast<uint32_t>(intervals_.begin()->second) : 0;
}

bool IntervalSet::is_first(uint32_t count) const {
  if (count == 0) return intervals_.empty();
  return intervals_.size() == 1 && intervals_.begin()->first == 0 &&
         intervals_.begin()->second == count;
}

}  // namespace troupe
