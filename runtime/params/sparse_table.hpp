#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "runtime/params/pages.hpp"
#include "runtime/prefetch.hpp"
#include "runtime/random.hpp"

namespace troupe {

/// Rows of floats keyed by any uint64. A row never moves. Not thread-safe.
class SparseTable {
 public:
  /// What a row takes beyond its floats: its count and its share of the index.
  static constexpr size_t kMaxOverheadBytes = 38;

  explicit SparseTable(size_t floats_per_row);

  /// Null if the key has no row.
  float* find(uint64_t key) const {
    const uint32_t found = entry_for(key).row_plus_one;
    return found == 0 ? nullptr : row(found - 1);
  }
  /// `find` for keys[i] into rows[i], for each i of `which`, with their cache misses overlapped.
  void find_many(const uint64_t* keys, std::span<const uint32_t> which, float** rows) const;
  /// Starts the cache miss of a later `find` or `add`.
  void expect(uint64_t key) const {
    prefetch(&entries()[home(key)]);
    prefetch(&entries()[home(key)] + 2);
  }
  /// Adds a row of zeros for a key that has none.
  float* add(uint64_t key);

  /// Rows are numbered in the order they were added.
  std::vector<uint64_t> keys_by_number() const;
  float* row(size_t number) const {
    const size_t in_chunk = number & ((size_t{1} << chunk_bits_) - 1);
    return chunks_[number >> chunk_bits_] + in_chunk * stride_ + kCountFloats;
  }

  /// How often the key occurred in the updates that its row received.
  static uint64_t count_of(const float* row) { return head_of(row) & ~kSaved; }
  static void set_count(float* row, uint64_t count) { set_head(row, count); }
  /// Call it for each update.
  void add_to_count(uint64_t key, float* row, uint64_t occurrences) {
    if ((head_of(row) & kSaved) != 0) changed_.push_back(key);
    set_head(row, count_of(row) + occurrences);
  }

  /// From now on, lists the keys of rows that are added or updated.
  void mark_all_saved();
  /// Visits the rows that were listed, and marks them saved.
  void take_changed(const std::function<void(uint64_t key, float* row)>& visit);

 private:
  struct [[gnu::packed]] Entry {
    uint64_t key;
    uint32_t row_plus_one;
  };
  /// A row's count stands just before its floats.
  static constexpr size_t kCountFloats = 2;
  /// The count's top bit says that a checkpoint has the row as it is.
  static constexpr uint64_t kSaved = uint64_t{1} << 63;

  static uint64_t head_of(const float* row) {
    uint64_t head = 0;
    std::memcpy(&head, row - kCountFloats, sizeof head);
    return head;
  }
  static void set_head(float* row, uint64_t head) {
    std::memcpy(row - kCountFloats, &head, sizeof head);
  }

  /// By the hash's low bits. Its high ones chose the partition.
  size_t home(uint64_t key) const { return mix(key) & mask_; }
  std::span<Entry> entries() const { return {index_.as<Entry>(), mask_ + 1}; }

  /// The key's entry, or the empty one where it would go.
  Entry& entry_for(uint64_t key) const {
    size_t at = home(key);
    while (entries()[at].key != key && entries()[at].row_plus_one != 0) at = (at + 1) & mask_;
    return entries()[at];
  }
  void grow_index();

  size_t stride_;
  size_t chunk_bits_;
  std::vector<Pages> memory_;
  std::vector<float*> chunks_;
  size_t size_ = 0;
  /// Open addressing with linear probing, between 2/5 and 4/5 full.
  Pages index_;
  size_t mask_;
  bool listing_ = false;
  std::vector<uint64_t> changed_;
};

}  // namespace troupe
