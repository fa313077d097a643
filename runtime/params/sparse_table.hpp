#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "runtime/params/pages.hpp"
#include "runtime/prefetch.hpp"
#include "runtime/random.hpp"

namespace troupe {

/// Rows of floats keyed by any uint64. A row never moves. Not thread-safe.
class SparseTable {
 public:
  /// What a row takes beyond its floats: its key, its count and its share of the index.
  static constexpr size_t kMaxOverheadBytes = 38;

  explicit SparseTable(size_t floats_per_row);

  size_t size() const { return size_; }
  /// Rows are numbered in the order they were added.
  float* row(size_t number) const {
    return chunks_[number >> chunk_bits_].as<float>() +
           (number & ((size_t{1} << chunk_bits_) - 1)) * stride_ + kHeaderFloats;
  }

  /// Null if the key has no row.
  float* find(uint64_t key) const {
    return probe(key, [&](const float* row) { return key_of(row) == key; });
  }
  /// `find` for keys[i] into rows[i], for each i of `which`, with their cache misses overlapped.
  void find_many(const uint64_t* keys, std::span<const uint32_t> which, float** rows) const;

  /// Adds a row of zeros for a key that has none.
  float* add(uint64_t key);

  static void prefetch_header(const float* row) {
    prefetch(row - kHeaderFloats, kHeaderFloats + 1);
  }
  static uint64_t key_of(const float* row) { return load(row - kHeaderFloats); }
  /// How often the key occurred in the updates that its row received.
  static uint64_t count_of(const float* row) { return load(row - kCountFloats); }
  static void add_to_count(float* row, uint64_t occurrences) {
    const uint64_t count = count_of(row) + occurrences;
    std::memcpy(row - kCountFloats, &count, sizeof count);
  }

 private:
  struct Entry {
    uint32_t tag;
    uint32_t row_plus_one;
  };
  /// A row's key and count stand just before its floats.
  static constexpr size_t kHeaderFloats = 4;
  static constexpr size_t kCountFloats = 2;

  /// The hash's low half. Its high half chose the partition.
  static uint32_t tag_of(uint64_t key) { return static_cast<uint32_t>(mix(key)); }
  static uint64_t load(const float* at) {
    uint64_t value = 0;
    std::memcpy(&value, at, sizeof value);
    return value;
  }

  /// The first row with the key's tag that passes `test`.
  template <class Test>
  float* probe(uint64_t key, Test test) const {
    const uint32_t tag = tag_of(key);
    for (size_t at = tag & mask_;; at = (at + 1) & mask_) {
      const Entry entry = index()[at];
      if (entry.row_plus_one == 0) return nullptr;
      if (entry.tag == tag && test(row(entry.row_plus_one - 1))) return row(entry.row_plus_one - 1);
    }
  }

  Entry* index() const { return index_.as<Entry>(); }
  void enter(Entry entry);
  void grow_index();

  size_t stride_;
  size_t chunk_bits_;
  std::vector<Pages> chunks_;
  size_t size_ = 0;
  /// Open addressing with linear probing, between 3/8 and 3/4 full.
  Pages index_;
  size_t mask_;
};

}  // namespace troupe
