#pragma once

// This folder turns tables that come in columns into cell rows: Arrow's batches, and the Parquet
// files that DuckDB decodes into such batches. From there on they are read as a CSV file is. It
// knows nothing about jobs or tasks.

#include <string>
#include <vector>

#include "messages/job.pb.h"
#include "runtime/data/columnar/arrow_values.hpp"

namespace troupe {

/// One column of a table in Arrow. The field `b` of a struct column `a` is the column `a.b`.
struct ArrowColumn {
  std::string name;
  /// The child to follow at each level, from the batch down to the column's array.
  std::vector<int64_t> path;
  /// It is empty if troupe cannot read the column, whose type is then in `type`.
  ValueWriter write;
  std::string type = {};
  /// Writes the values as quantities. It is empty if the type has no such writer.
  ValueWriter write_quantity = {};
};

/// Returns the columns of a table's schema, except for the unnamed index that pandas adds.
std::vector<ArrowColumn> columns_of(const ArrowSchema& table);

/// Adds a column to the names of `layout` if its cells will be in the rows, and otherwise lists it
/// as not read. Returns whether they will, which they do if `is_wanted` and the type can be read.
bool add_to_layout(const ArrowColumn& column, bool is_wanted, pb::TableLayout& layout);

/// Writes the rows of Arrow batches as cells.
class ArrowRows {
 public:
  /// All the columns must be readable.
  explicit ArrowRows(std::vector<ArrowColumn> columns) : columns_(std::move(columns)) {}

  /// Turns to the next batch, which must stay alive while its rows are written.
  void use(const ArrowArray& batch);
  /// Returns the batch's next row, to which the caller may add cells, or null after the last. It is
  /// valid until the next call.
  CellRowWriter* next();

 private:
  /// An array of the batch, and what to add to a row's number to get its index there.
  struct Place {
    const ArrowArray* array;
    int64_t shift;
  };
  struct BoundColumn {
    const ValueWriter* write;
    Place values;
    /// The structs around the column that have nulls, which make the column's value null too.
    std::vector<Place> structs;
  };

  void write_tile();

  std::vector<ArrowColumn> columns_;
  std::vector<BoundColumn> bound_;
  /// Rows are written a few at a time, column by column, so that each array is read in order.
  std::vector<CellRowWriter> tile_ = std::vector<CellRowWriter>(64);
  std::span<CellRowWriter> unread_;
  /// The batch's first row that is not yet written, and the number of its rows.
  int64_t written_ = 0;
  int64_t length_ = 0;
};

}  // namespace troupe
