#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "runtime/params/tables/parameter_store.hpp"

namespace troupe {

/// In order of key. A dense table's rows are those of its matrix, numbered from 0. The store must
/// have no budget.
std::vector<RowView> rows_in_key_order(ParameterStore& store, size_t table);

/// The same rows in any order. Under a budget they are sorted on disk.
class SortedRows {
 public:
  /// Ties go by key. A row that has none is left out.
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

/// By the dictionary's order, and then by how often they were trained.
SortedRows::PlaceOf commonest_first(const pb::Dictionary& dictionary);

/// The words and names behind a model's ids. The job must outlive it.
class KeyNames {
 public:
  explicit KeyNames(const pb::Job& job);

  bool empty() const { return names_.empty(); }
  bool has(uint64_t key) const { return names_.contains(key); }
  /// The id as a number, where it has no name. A byte that is not UTF-8 is written as in \xe9.
  std::string of(uint64_t key) const;

 private:
  absl::flat_hash_map<uint64_t, std::string_view> names_;
  bool has_inverses_;
};

}  // namespace troupe
