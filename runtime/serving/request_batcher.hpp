#pragma once

#include "runtime/data/input/batch_maker.hpp"
#include "runtime/host/memory_disk.hpp"
#include "runtime/serving/request_rows.hpp"

namespace troupe {

/// Returns the input by which a model's requests are read. A model that was trained on events gets
/// a column for the history, because a request has no earlier rows to build one from.
pb::Input input_for_requests(pb::Input input);
/// Returns the columns that such an input reads, or nothing if it reads lines.
std::optional<std::vector<std::string>> columns_for_requests(const pb::Input& input);

/// Turns the rows of a request into batches, with the parsers that training uses. A context is
/// parsed once, and its ids and numbers are copied into each record. Not thread-safe.
class RequestBatcher {
 public:
  /// `input` comes from `input_for_requests`.
  explicit RequestBatcher(const pb::Input& input);

  /// The rows for a request parser to fill.
  RequestRows& rows() { return rows_; }
  /// Calls `visit` with each batch of the rows, in order. Throws an Error that names a bad row.
  void for_each_batch(const std::function<void(const pb::Batch&)>& visit);
  /// Appends all the rows to `pool`. They must have no context. Throws an Error if a row is bad or
  /// the pool grows too large, and the pool is then of no use.
  void append_to(pb::Batch& pool);

 private:
  void add(size_t row, pb::Batch& batch);
  std::string_view cell_row(size_t row);
  /// Appends the record of `own_` to `batch_`, with the slots that come from `context_`.
  void append_with_context();
  bool is_shared(size_t place) const {
    return place != RequestRows::kUnused && rows_.has(place, RequestRows::kContext);
  }

  /// BatchMaker wants a disk for the line numbers of files, and never uses it here.
  MemoryDisk no_disk_;
  BatchMaker maker_;
  RequestRows rows_;
  Origin origin_;
  /// The column that each id slot and each float comes from. It is kUnused for a cross.
  std::vector<size_t> slot_columns_;
  std::vector<size_t> float_columns_;
  /// Whether each column is part of a cross, so that every row needs its text.
  std::vector<bool> is_crossed_;
  std::string cell_row_;
  pb::Batch context_;
  pb::Batch own_;
  pb::Batch batch_;
};

}  // namespace troupe
