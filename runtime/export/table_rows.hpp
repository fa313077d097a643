#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "runtime/params/store.hpp"

namespace troupe {

/// In order of key. A dense table's rows are those of its matrix, numbered from 0.
std::vector<RowView> rows_in_key_order(Store& store, size_t table);

/// Commonest first: by the dictionary's order, and then by how often they were trained.
void sort_by_count(std::vector<RowView>& rows, const pb::Dictionary& dictionary);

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
