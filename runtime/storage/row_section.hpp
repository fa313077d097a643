#pragma once

// This file lays out the rows of one sparse table and partition so that they can be looked up in
// place. Such a section has a record for each row, in the order of `place_of`, and then a directory
// that says where each bucket of records starts.

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/base/little_endian.hpp"
#include "runtime/base/random.hpp"
#include "runtime/params/tables/pages.hpp"
#include "runtime/storage/row_types.hpp"

namespace troupe {

/// The hash that orders a section's rows. The other half of `mix` has chosen their partition.
inline uint32_t section_hash(uint64_t key) { return static_cast<uint32_t>(mix(key)); }
inline std::pair<uint32_t, uint64_t> place_of(uint64_t key) { return {section_hash(key), key}; }
/// A record starts with its row's key, and the row's weights follow.
inline uint64_t key_of_record(const char* record) {
  return load_number<uint64_t>({record, sizeof(uint64_t)});
}

/// Where a section lies in its file.
struct RowSection {
  pb::RowType type = pb::FLOAT32;
  size_t record_bytes = 0;
  uint32_t rows = 0;
  uint64_t start = 0;

  uint32_t buckets() const { return rows / 2 + 1; }
  uint32_t bucket_of(uint32_t hash) const { return scale_down(uint64_t{hash} << 32, buckets()); }
  /// These return offsets in the file. The directory has an entry for each bucket, and one more.
  uint64_t record_at(uint64_t row) const { return start + row * record_bytes; }
  uint64_t entry_at(uint64_t bucket) const { return record_at(rows) + bucket * sizeof(uint32_t); }
  uint64_t end() const { return entry_at(uint64_t{buckets()} + 1); }
};

/// Collects records of one size, and puts them in a section's order. Not thread-safe.
class RecordSorter {
 public:
  explicit RecordSorter(size_t record_bytes);

  /// Adds a record with this key. Returns where the caller must write the rest of it.
  char* add(uint64_t key);
  /// Sorts the records, and keeps only the last that was added for each key. Call it once.
  void sort();

  size_t size() const { return size_; }
  /// Returns a record by its position after `sort`.
  const char* operator[](size_t position) const {
    return record(static_cast<uint32_t>(order_[position]));
  }

 private:
  char* record(size_t number) const {
    return blocks_[number >> block_bits_].as<char>() +
           (number & ((size_t{1} << block_bits_) - 1)) * record_bytes_;
  }
  /// Fills `order_` so that it is sorted by the hashes' leading bits. Returns where each group of
  /// equal leading bits ends.
  std::vector<uint32_t> group();

  size_t record_bytes_;
  size_t block_bits_;
  size_t size_ = 0;
  std::vector<Pages> blocks_;
  /// Each entry is a record's hash, followed by its number. A vector would clear them all at once.
  std::unique_ptr<uint64_t[]> order_;  // NOLINT(modernize-avoid-c-arrays)
};

/// Writes a section. Not thread-safe.
class SectionWriter {
 public:
  using Write = std::function<void(std::string_view)>;

  /// `section` must have no rows yet.
  SectionWriter(RowSection section, Write write) : section_(section), write_(std::move(write)) {}

  /// Records must be added in the order of `place_of`.
  void add(const char* record);
  /// Writes the directory, and returns the whole section.
  RowSection finish();

 private:
  RowSection section_;
  Write write_;
  std::deque<uint32_t> hashes_;
};

}  // namespace troupe
