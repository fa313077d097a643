#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "runtime/inference/table_rows.hpp"

namespace troupe {

struct Neighbour {
  float cosine = 0;
  uint64_t key = 0;
  auto operator<=>(const Neighbour&) const = default;  // NOLINT(*-use-nullptr): a false alarm.
};

/// Returns the position of the table called `name`, or without a name that of the first sparse
/// table. If there is none, it throws a UsageError that tells the user to pass `option`.
size_t choose_table(const TableSpecs& tables, const std::optional<std::string>& name,
                    std::string_view option);

/// Finds the rows of one table that are nearest to a word's row, by cosine similarity. It reads
/// every row. The job, the table and the names must outlive it.
class NeighbourSearch {
 public:
  using Visit = std::function<void(uint64_t key, std::span<const float> weights)>;
  /// A function that visits every row of the table.
  using Rows = std::function<void(const Visit&)>;

  NeighbourSearch(const pb::Job& job, const pb::TableSpec& table, const KeyNames& names, Rows rows)
      : job_(job), table_(table), names_(names), rows_(std::move(rows)) {}

  /// Returns up to `top_k` neighbours, nearest first. Throws if the table has no row for `word`.
  std::vector<Neighbour> nearest(const std::string& word, size_t top_k) const;
  /// Returns a row's word if it has one, and otherwise its id.
  std::string word_of(uint64_t key) const {
    return is_named() ? names_.of(key) : std::to_string(key);
  }

 private:
  bool is_named() const { return !is_dense(table_) && !names_.empty(); }
  /// Returns the word's key and weights. It tries the word as typed, then as training would have
  /// read it, and then as a numeric id.
  std::pair<uint64_t, std::vector<float>> row_of(const std::string& word) const;

  const pb::Job& job_;
  const pb::TableSpec& table_;
  const KeyNames& names_;
  Rows rows_;
};

}  // namespace troupe
