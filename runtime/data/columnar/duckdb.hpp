#pragma once

#include <memory>
#include <string>

#include "runtime/data/columnar/arrow_rows.hpp"

namespace troupe {

/// Throws an Error that says what to install, unless DuckDB's library can be loaded.
void require_duckdb();

/// Writes the schema of a query's result to `schema`.
void describe_query(const std::string& sql, ArrowOwner<ArrowSchema>& schema);

/// A query whose result is computed on the calling thread, one batch at a time. Not thread-safe,
/// but any number of queries can run at once. Failures are thrown with DuckDB's message.
class DuckDbQuery {
 public:
  explicit DuckDbQuery(const std::string& sql);
  DuckDbQuery(const DuckDbQuery&) = delete;
  DuckDbQuery& operator=(const DuckDbQuery&) = delete;
  ~DuckDbQuery();

  /// Makes the batches point into DuckDB's own memory, if the types of the result allow it. They
  /// can then be read only through `columns`, which it changes to suit.
  void avoid_copies(std::vector<ArrowColumn>& columns);
  /// Replaces `batch` with the next batch. Returns false at the end. DuckDB ends some queries that
  /// fail without saying so, so the caller must check the number of rows.
  bool next(ArrowOwner<ArrowArray>& batch);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace troupe
