#pragma once

// DuckDB lays out numbers, times and validity bits as Arrow does, and its strings and booleans are
// as easy to read. So a result that has only such columns needs no conversion, which would take a
// third of the time for reading it.

#include <memory>

#include "runtime/data/columnar/arrow_rows.hpp"
#include "runtime/data/columnar/duckdb_library.hpp"

namespace troupe {

/// If all the result's columns have such types, gives `columns` the writers for DuckDB's own
/// layouts, and returns true.
bool adapt_to_vectors(DuckResult& result, std::vector<ArrowColumn>& columns);

/// Makes `batch` an array that points into the vectors of `chunk`, and keeps it alive.
void lend_as_arrow(std::shared_ptr<void> chunk, size_t columns, ArrowArray& batch);

}  // namespace troupe
