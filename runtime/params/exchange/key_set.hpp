#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/ids.hpp"
#include "runtime/base/random.hpp"

namespace troupe {

inline PartitionId partition_of(uint64_t key, uint32_t partitions) {
  return PartitionId{scale_down(mix(key), partitions)};
}

/// The distinct keys that a batch needs from one table, numbered in order of first use.
class KeySet {
 public:
  void clear() { size_ = 0; }
  /// Adds each occurrence, and writes the number of its key to `numbers`.
  void add(std::span<const uint64_t> occurrences, uint32_t* numbers);
  /// Takes `keys` as they are, each with one occurrence.
  void assign(std::span<const uint64_t> keys);

  size_t size() const { return size_; }
  uint64_t key(size_t number) const { return keys_[number]; }
  const uint64_t* data() const { return keys_.data(); }
  uint32_t occurrences(size_t number) const { return counts_[number]; }
  std::span<uint32_t> occurrences() { return std::span(counts_).first(size_); }

  /// Sorts the keys' numbers by partition, for `in`.
  void group(uint32_t partitions);
  std::span<const uint32_t> in(PartitionId partition) const {
    const uint32_t begin = starts_[number(partition)];
    return std::span(grouped_).subspan(begin, starts_[number(partition) + 1] - begin);
  }

 private:
  size_t size_ = 0;
  std::vector<uint64_t> keys_;
  std::vector<uint32_t> counts_;
  /// A hash table of numbers plus one.
  std::vector<uint32_t> seen_;
  std::vector<uint32_t> partition_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> grouped_;
};

}  // namespace troupe
