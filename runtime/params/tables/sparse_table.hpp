#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/base/prefetch.hpp"
#include "runtime/base/random.hpp"
#include "runtime/params/tables/pages.hpp"

namespace troupe {

/// Rows of floats keyed by any uint64. A row never moves. Not thread-safe.
class SparseTable {
 public:
  /// What a row takes beyond its floats: its count and its share of the index.
  static constexpr size_t kMaxOverheadBytes = 38;

  /// A row's count stands just before its floats, and its owner's notes before that.
  static constexpr size_t kCountFloats = 2;
  static constexpr size_t kChunkFloats = 65536;

  /// It grows by about `chunk_floats` at a time. With none given, a large one grows by huge pages.
  explicit SparseTable(size_t floats_per_row, size_t note_floats = 0,
                       std::optional<size_t> chunk_floats = {});

  /// Null if the key has no row.
  float* find(uint64_t key) const {
    const uint32_t found = entry_for(key).row_plus_one;
    return found == 0 ? nullptr : row(found - 1);
  }
  /// `find` for keys[i] into rows[i], for each i of `which`, with their cache misses overlapped.
  void find_many(const uint64_t* keys, std::span<const uint32_t> which, float** rows) const;
  /// Starts the cache miss of a later `find` or `add`.
  void expect(uint64_t key) const {
    prefetch<CacheLevel::kL2>(&entries()[home(key)]);
    prefetch<CacheLevel::kL2>(&entries()[home(key)] + 2);
  }
  /// Adds a row of zeros for a key that has none.
  float* add(uint64_t key);
  /// Adds a row from its `bytes_of`. If that was unsaved, its key is listed already.
  float* add_again(uint64_t key, std::string_view bytes);
  /// The key must have a row. Its memory serves a later one.
  void erase(uint64_t key);

  size_t size() const { return slots_ - free_.size(); }
  /// The bytes that it would grow by for one more row.
  size_t growth() const;

  using Visit = std::function<void(uint64_t key, float* row)>;
  /// In the order of memory. `visit` may not add or erase.
  void for_each(const Visit& visit) const;
  /// In the order of the keys' hashes, while `visit(key, row)` returns true. It allocates nothing.
  template <class Inspect>
  void walk(Inspect visit) const {
    for (const Entry& entry : entries()) {
      if (entry.row_plus_one != 0 && !visit(entry.key, row(entry.row_plus_one - 1))) return;
    }
  }

  /// With its notes and its count.
  std::string_view bytes_of(const float* row) const {
    return {reinterpret_cast<const char*>(row - head_floats_), stride_ * sizeof(float)};
  }
  /// Where the row starts in a copy of those.
  size_t head_floats() const { return head_floats_; }

  /// How often the key occurred in the updates that its row received.
  static uint64_t count_of(const float* row) { return head_of(row) & ~kSaved; }
  static void set_count(float* row, uint64_t count) {
    set_head(row, count | (head_of(row) & kSaved));
  }
  /// Call it for each update.
  void add_to_count(uint64_t key, float* row, uint64_t occurrences) {
    if ((head_of(row) & kSaved) != 0) changed_.push_back(key);
    set_head(row, count_of(row) + occurrences);
  }

  /// From now on, lists the keys of rows that are added or updated.
  void mark_all_saved();
  size_t listed() const { return changed_.size(); }
  std::vector<uint64_t> take_list() { return std::exchange(changed_, {}); }
  /// Visits the rows of listed keys, and marks them saved. Returns the keys that have none.
  std::vector<uint64_t> save(std::span<const uint64_t> keys, const Visit& visit);

 private:
  struct [[gnu::packed]] Entry {
    uint64_t key;
    uint32_t row_plus_one;
  };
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
  float* row(size_t number) const {
    const size_t in_chunk = number & ((size_t{1} << chunk_bits_) - 1);
    return chunks_[number >> chunk_bits_] + in_chunk * stride_ + head_floats_;
  }
  bool needs_index() const { return slots_ * 5 >= entries().size() * 4; }
  bool needs_chunk() const { return slots_ >> chunk_bits_ == chunks_.size(); }
  float* place(uint64_t key);
  void add_chunk();
  void grow_index();

  size_t head_floats_;
  size_t stride_;
  size_t chunk_bits_;
  bool takes_slabs_;
  std::vector<Pages> memory_;
  std::vector<float*> chunks_;
  /// The places for rows that were ever used, and those of them that are free again.
  size_t slots_ = 0;
  std::vector<uint32_t> free_;
  /// Open addressing with linear probing, between 2/5 and 4/5 full.
  Pages index_;
  size_t mask_;
  bool listing_ = false;
  std::vector<uint64_t> changed_;
};

}  // namespace troupe
