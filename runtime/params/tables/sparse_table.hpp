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

/// A hash table from any uint64 key to a row of floats. A row never moves in memory. Not
/// thread-safe.
class SparseTable {
 public:
  /// The most memory that a row takes beyond its floats: its count and its part of the index.
  static constexpr size_t kMaxOverheadBytes = 38;

  /// The size of a row's count, in floats. The count lies just before the row's values. Before the
  /// count lie `note_floats` floats of notes, which the table's owner can use as it likes.
  static constexpr size_t kCountFloats = 2;
  static constexpr size_t kChunkFloats = 65536;

  /// Makes a table that grows by about `chunk_floats` floats at a time. If that is not given, the
  /// table grows by huge pages once it is large.
  explicit SparseTable(size_t floats_per_row, size_t note_floats = 0,
                       std::optional<size_t> chunk_floats = {});

  /// Returns the key's row, or null if it has none.
  float* find(uint64_t key) const {
    const uint32_t found = entry_for(key).row_plus_one;
    return found == 0 ? nullptr : row(found - 1);
  }
  /// Sets rows[i] to `find(keys[i])` for each i in `which`, overlapping the cache misses.
  void find_many(const uint64_t* keys, std::span<const uint32_t> which, float** rows) const;
  /// Prefetches the key's index entry, for a later `find` or `add`.
  void expect(uint64_t key) const {
    prefetch<CacheLevel::kL2>(&entries()[home(key)]);
    prefetch<CacheLevel::kL2>(&entries()[home(key)] + 2);
  }
  /// Adds a row of zeros for a key that has none.
  float* add(uint64_t key);
  /// Puts back a row from a copy of its `bytes_of`. The key is not listed as changed: if the row
  /// had unsaved changes, it was listed when they were made.
  float* add_again(uint64_t key, std::string_view bytes);
  /// Removes a key, which must have a row. A later row reuses the memory.
  void erase(uint64_t key);

  size_t size() const { return slots_ - free_.size(); }
  /// Returns how many bytes the table would allocate for one more row.
  size_t growth() const;

  using Visit = std::function<void(uint64_t key, float* row)>;
  /// Visits every row, in the order in which they lie in memory. `visit` must not add or erase
  /// rows.
  void for_each(const Visit& visit) const;
  /// Visits rows in the order of the hash index, until `visit(key, row)` returns false. Unlike
  /// `for_each`, it allocates nothing.
  template <class Inspect>
  void walk(Inspect visit) const {
    for (const Entry& entry : entries()) {
      if (entry.row_plus_one != 0 && !visit(entry.key, row(entry.row_plus_one - 1))) return;
    }
  }

  /// Returns all of a row's bytes: its notes, its count and its values.
  std::string_view bytes_of(const float* row) const {
    return {reinterpret_cast<const char*>(row - head_floats_), stride_ * sizeof(float)};
  }
  /// Returns how many floats come before the row's values in `bytes_of`.
  size_t head_floats() const { return head_floats_; }

  /// Returns how often the key occurred in the updates that its row received.
  static uint64_t count_of(const float* row) { return head_of(row) & ~kSaved; }
  static void set_count(float* row, uint64_t count) {
    set_head(row, count | (head_of(row) & kSaved));
  }
  /// Adds to a row's count, and lists the key as changed if the row was marked saved. Call it for
  /// every update.
  void add_to_count(uint64_t key, float* row, uint64_t occurrences) {
    if ((head_of(row) & kSaved) != 0) changed_.push_back(key);
    set_head(row, count_of(row) + occurrences);
  }

  /// Marks every row as saved. From then on, the table lists the keys of rows that are added or
  /// updated.
  void mark_all_saved();
  /// Returns how many keys are listed as changed.
  size_t listed() const { return changed_.size(); }
  std::vector<uint64_t> take_list() { return std::exchange(changed_, {}); }
  /// Visits the rows of `keys`, which come from `take_list`, and marks them saved. Returns the keys
  /// that have no row here.
  std::vector<uint64_t> save(std::span<const uint64_t> keys, const Visit& visit);

 private:
  struct [[gnu::packed]] Entry {
    uint64_t key;
    uint32_t row_plus_one;
  };
  /// This top bit of the stored count is set while the row need not be listed as changed, normally
  /// because a checkpoint has it as it is.
  static constexpr uint64_t kSaved = uint64_t{1} << 63;

  static uint64_t head_of(const float* row) {
    uint64_t head = 0;
    std::memcpy(&head, row - kCountFloats, sizeof head);
    return head;
  }
  static void set_head(float* row, uint64_t head) {
    std::memcpy(row - kCountFloats, &head, sizeof head);
  }

  /// Returns where the search for `key` starts in the index. It uses the low bits of the hash,
  /// because the high bits chose the partition.
  size_t home(uint64_t key) const { return mix(key) & mask_; }
  std::span<Entry> entries() const { return {index_.as<Entry>(), mask_ + 1}; }

  /// Returns the key's entry, or the empty entry where it would go.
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
  /// `slots_` counts the places for rows that have ever been used, and `free_` lists those that are
  /// free again.
  size_t slots_ = 0;
  std::vector<uint32_t> free_;
  /// The index uses open addressing with linear probing. As it grows, it stays between 2/5 and 4/5
  /// full.
  Pages index_;
  size_t mask_;
  bool listing_ = false;
  std::vector<uint64_t> changed_;
};

}  // namespace troupe
