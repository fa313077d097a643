#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// Returns a table's rows in order of key. A dense table's rows are those of its matrix, numbered
/// from 0. The store must have no memory budget, because the views point into its memory.
std::vector<RowView> rows_in_key_order(ParameterStore& store, size_t table);

/// A table's rows in an order that the caller chooses, or by default in order of key. Under a
/// memory budget, a sparse table's rows are sorted on disk.
class SortedRows {
 public:
  /// What a row is sorted by. Rows with the same Place go in order of key, and a row whose Place is
  /// nullopt is left out.
  using Place = std::optional<std::pair<uint64_t, uint64_t>>;
  using PlaceOf = std::function<Place(const RowView&)>;

  SortedRows(ParameterStore& store, size_t table, const Budget* budget,
             const PlaceOf& place_of = {});

  size_t size() const { return size_; }
  void for_each(const Partition::Visit& visit) const;

 private:
  size_t size_ = 0;
  std::vector<RowView> rows_;
  std::shared_ptr<KeyStore> scratch_;
};

/// Orders rows as the dictionary orders their ids. Rows that are not in the dictionary come last,
/// and among them the most often trained comes first.
SortedRows::PlaceOf commonest_first(const pb::Dictionary& dictionary);

/// Returns `bytes` with each one that is not valid UTF-8 escaped, as in \xe9.
std::string as_utf8(std::string_view bytes);

/// Maps a model's ids back to the words and names that they stand for. The job must outlive it.
class KeyNames {
 public:
  explicit KeyNames(const pb::Job& job);

  bool empty() const { return names_.empty(); }
  bool has(uint64_t key) const { return names_.contains(key); }
  /// Returns the key's name, or its number if it has no name. A byte that is not valid UTF-8 is
  /// escaped, as in \xe9.
  std::string of(uint64_t key) const;

 private:
  absl::flat_hash_map<uint64_t, std::string_view> names_;
  bool has_inverses_;
};

}  // namespace troupe
