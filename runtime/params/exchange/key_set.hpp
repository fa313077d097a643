#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/ids.hpp"
#include "runtime/base/random.hpp"

namespace troupe {

/// Returns the partition that holds a key of a sparse table.
inline PartitionId partition_of(uint64_t key, uint32_t partitions) {
  return PartitionId{scale_down(mix(key), partitions)};
}

/// The distinct keys that a batch needs from one table, numbered in order of first use.
class KeySet {
 public:
  void clear() { size_ = 0; }
  /// Adds keys, which may repeat, and counts their occurrences. Writes the number of each
  /// occurrence's key to `numbers`.
  void add(std::span<const uint64_t> occurrences, uint32_t* numbers);
  /// Replaces the contents with `keys`, each counted once. It does not look for repeats.
  void assign(std::span<const uint64_t> keys);
  /// Replaces the contents with the keys and counts of `other`.
  void copy(const KeySet& other);

  size_t size() const { return size_; }
  uint64_t key(size_t number) const { return keys_[number]; }
  const uint64_t* data() const { return keys_.data(); }
  uint32_t occurrences(size_t number) const { return counts_[number]; }
  std::span<uint32_t> occurrences() { return std::span(counts_).first(size_); }

  /// Groups the keys by partition. Call it before `in`.
  void group(uint32_t partitions);
  /// Returns the numbers of the keys that belong to `partition`.
  std::span<const uint32_t> in(PartitionId partition) const {
    const uint32_t begin = starts_[number(partition)];
    return std::span(grouped_).subspan(begin, starts_[number(partition) + 1] - begin);
  }

 private:
  size_t size_ = 0;
  std::vector<uint64_t> keys_;
  std::vector<uint32_t> counts_;
  /// The hash table that `add` uses. An entry is a key's number plus one, or 0 if it is empty.
  std::vector<uint32_t> seen_;
  std::vector<uint32_t> partition_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> grouped_;
};

}  // namespace troupe
