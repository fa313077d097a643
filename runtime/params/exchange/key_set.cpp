#include "runtime/params/exchange/key_set.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace troupe {

void KeySet::add(std::span<const uint64_t> occurrences, uint32_t* numbers) {
  const size_t most = size_ + occurrences.size() + 1;
  if (keys_.size() < most) keys_.resize(most);
  counts_.resize(size_);
  counts_.resize(most);
  seen_.assign(std::bit_ceil(2 * most), 0);

  const size_t mask = seen_.size() - 1;
  const int shift = std::countl_zero(mask);
  const auto home = [&](uint64_t key) { return ((key ^ (key >> 32)) * kGoldenRatio) >> shift; };
  uint64_t* keys = keys_.data();
  uint32_t* counts = counts_.data();
  uint32_t* seen = seen_.data();
  auto size = static_cast<uint32_t>(size_);

  for (uint32_t known = 0; known < size; ++known) {
    size_t at = home(keys[known]);
    while (seen[at] != 0) at = (at + 1) & mask;
    seen[at] = known + 1;
  }
  // The processor cannot predict whether a key is new, so the loop does not branch on that. It
  // first writes the key to the next free place, and treats an empty entry as pointing there.
  for (const uint64_t key : occurrences) {
    keys[size] = key;
    size_t at = home(key);
    uint32_t found = std::min(seen[at] - 1, size);
    while (keys[found] != key) {
      at = (at + 1) & mask;
      found = std::min(seen[at] - 1, size);
    }
    seen[at] = found + 1;
    size += found == size ? 1 : 0;
    ++counts[found];
    *numbers++ = found;
  }
  size_ = size;
}

void KeySet::assign(std::span<const uint64_t> keys) {
  size_ = keys.size();
  keys_.assign(keys.begin(), keys.end());
  counts_.assign(size_, 1);
}

void KeySet::copy(const KeySet& other) {
  size_ = other.size_;
  keys_.assign(other.keys_.data(), other.keys_.data() + size_);
  counts_.assign(other.counts_.data(), other.counts_.data() + size_);
}

void KeySet::group(uint32_t partitions) {
  grouped_.resize(size_);
  starts_.assign(partitions + 2, 0);
  if (partitions == 1) {
    starts_[1] = static_cast<uint32_t>(size_);
    return std::iota(grouped_.begin(), grouped_.end(), 0);
  }
  partition_.resize(size_);
  for (size_t i = 0; i < size_; ++i) partition_[i] = number(partition_of(keys_[i], partitions));
  // A shard's keys arrive in order. Counting them would be slow, since each count waits for the
  // last.
  if (std::ranges::is_sorted(partition_)) {
    for (uint32_t id = 1; id <= partitions; ++id)
      starts_[id] =
          static_cast<uint32_t>(std::ranges::lower_bound(partition_, id) - partition_.begin());
    return std::iota(grouped_.begin(), grouped_.end(), 0);
  }
  for (const uint32_t id : partition_) ++starts_[id + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (uint32_t i = 0; i < size_; ++i) grouped_[starts_[partition_[i] + 1]++] = i;
}

}  // namespace troupe
